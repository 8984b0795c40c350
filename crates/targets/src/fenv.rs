//! The floating-point control registers, which a fast-math library changes as it loads and a target may as it runs.

use lastbit_float::Rounding;
use std::arch::asm;

/// One thread's floating-point settings: its rounding mode, its flushing of subnormals, and its traps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Environment(u64);

#[cfg(target_arch = "x86_64")]
impl Environment {
    /// MXCSR is in the low half, and the x87 control word in the high one.
    const STANDARD: Environment = Environment(0x037f << 32 | 0x1f80);
    /// MXCSR's bits for flushing results (FTZ) and inputs (DAZ).
    const FLUSHING: u64 = 0x8040;
    /// MXCSR's exception flags, which record what has happened and are not settings.
    const EXCEPTION_FLAGS: u32 = 0x3f;

    fn current() -> Environment {
        let mut sse = 0u32;
        let mut x87 = 0u16;
        // SAFETY: each instruction stores a register into a local of its size.
        unsafe { asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &mut sse, in(reg) &mut x87, options(nostack)) };
        Environment(u64::from(x87) << 32 | u64::from(sse & !Environment::EXCEPTION_FLAGS))
    }

    fn load(self) {
        let sse = self.0 as u32;
        let x87 = (self.0 >> 32) as u16;
        // SAFETY: the values came from these registers, so no reserved bit is set.
        unsafe { asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &sse, in(reg) &x87, options(nostack)) };
    }

    fn with_rounding(self, rounding: Rounding) -> Environment {
        let field = match rounding {
            Rounding::Nearest => 0,
            Rounding::Down => 1,
            Rounding::Up => 2,
            Rounding::Zero => 3,
        };
        // The two-bit field is at bit 13 of MXCSR, and at bit 10 of the x87 control word.
        Environment(self.0 & !(3 << 13 | 3 << 42) | field << 13 | field << 42)
    }
}

#[cfg(target_arch = "aarch64")]
impl Environment {
    const STANDARD: Environment = Environment(0);
    /// FPCR's bits for flushing in single and double precision (FZ), and in half precision (FZ16).
    const FLUSHING: u64 = 1 << 24 | 1 << 19;

    fn current() -> Environment {
        let register;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) register, options(nostack)) };
        Environment(register)
    }

    fn load(self) {
        // SAFETY: the value came from this register.
        unsafe { asm!("msr fpcr, {}", in(reg) self.0, options(nostack)) };
    }

    fn with_rounding(self, rounding: Rounding) -> Environment {
        let field = match rounding {
            Rounding::Nearest => 0,
            Rounding::Up => 1,
            Rounding::Down => 2,
            Rounding::Zero => 3,
        };
        Environment(self.0 & !(3 << 22) | field << 22)
    }
}

impl Environment {
    /// Runs `body` in this environment, and then restores the thread's own.
    ///
    /// The compiler assumes the default environment, and may move arithmetic across the switch. So `body` must do its
    /// arithmetic only in calls that cannot be inlined.
    #[inline]
    pub(crate) fn around<R>(self, body: impl FnOnce() -> R) -> R {
        let ours = Environment::current();
        // Reading the registers is much quicker than loading them.
        if ours != self {
            self.load();
        }
        let result = body();
        if Environment::current() != ours {
            ours.load();
        }
        result
    }

    /// Runs `load` in the default environment. Returns its result, and the environment in force afterwards with the
    /// rounding mode set to `rounding`. This captures any flushing that a library turns on as it loads. The thread's
    /// own environment is restored.
    pub(crate) fn left_by<R>(rounding: Rounding, load: impl FnOnce() -> R) -> (R, Environment) {
        Environment::STANDARD.around(|| (load(), Environment::current().with_rounding(rounding)))
    }

    pub(crate) fn of_this_thread() -> Environment {
        Environment::current()
    }

    /// Whether subnormals are flushed to zero.
    pub(crate) fn flushes(self) -> bool {
        self.0 & Environment::FLUSHING != 0
    }
}

/// Runs `body` in IEEE 754's default environment, whatever this thread's is. Threads that it starts inherit that.
pub fn standard<R>(body: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn not_inlined<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    Environment::STANDARD.around(|| not_inlined(body))
}
