//! The floating-point control registers, which a fast-math library changes as it loads and a target may as it runs.

use lastbit_float::Rounding;
use std::arch::asm;

/// Rounding, flushing and traps on one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Environment(u64);

#[cfg(target_arch = "x86_64")]
impl Environment {
    /// MXCSR is in the low half, and the x87 control word in the high one.
    const STANDARD: Environment = Environment(0x037f << 32 | 0x1f80);
    const FLUSHING: u64 = 0x8040;

    fn current() -> Environment {
        let (mut sse, mut x87) = (0u32, 0u16);
        // SAFETY: each instruction stores a register into a local of its size.
        unsafe { asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &mut sse, in(reg) &mut x87, options(nostack)) };
        Environment(u64::from(x87) << 32 | u64::from(sse & !0x3f))
    }

    fn load(self) {
        let (sse, x87) = (self.0 as u32, (self.0 >> 32) as u16);
        // SAFETY: the values came from these registers, so no reserved bit is set.
        unsafe { asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &sse, in(reg) &x87, options(nostack)) };
    }

    fn rounding(self, rounding: Rounding) -> Environment {
        let field = [0, 3, 2, 1][rounding as usize];
        Environment(self.0 & !(3 << 13 | 3 << 42) | field << 13 | field << 42)
    }
}

#[cfg(target_arch = "aarch64")]
impl Environment {
    const STANDARD: Environment = Environment(0);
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

    fn rounding(self, rounding: Rounding) -> Environment {
        Environment(self.0 & !(3 << 22) | [0, 3, 1, 2][rounding as usize] << 22)
    }
}

impl Environment {
    /// Runs `body`, which must leave all arithmetic to calls that cannot be inlined, in this environment.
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

    /// Runs `load`, and gives the environment that it left, set to `rounding`. The thread's own is put back.
    pub(crate) fn left_by<R>(rounding: Rounding, load: impl FnOnce() -> R) -> (R, Environment) {
        Environment::STANDARD.around(|| (load(), Environment::current().rounding(rounding)))
    }

    pub(crate) fn of_this_thread() -> Environment {
        Environment::current()
    }

    pub(crate) fn flushes(self) -> bool {
        self.0 & Environment::FLUSHING != 0
    }
}

/// Runs `body` in IEEE 754's default environment, whatever this thread's is. Threads that it starts inherit that.
pub fn standard<R>(body: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn apart<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    Environment::STANDARD.around(|| apart(body))
}
