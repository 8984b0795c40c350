//! Finding constants in loaded x86-64 code, by following its branches and calls from an entry point.

use super::constant::Constant;
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, MemorySize, Mnemonic, OpKind, Register};
use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

const MAX_INSTRUCTIONS: usize = 20_000;
/// How much is read of a table whose address is taken.
const TABLE_BYTES: usize = 128;
/// Calls into these are not followed: their code is not the target's, and differs from machine to machine.
const RUNTIMES: [&str; 7] = ["libc.", "libm.", "libmvec.", "ld-linux", "libstdc++", "libgcc", "libgomp"];

/// A readable part of a loaded object.
struct Segment {
    addresses: Range<u64>,
    /// Whether it is writable and executable, as `PF_W` and `PF_X`.
    flags: u32,
    /// The path of its library or program.
    object: String,
}

fn segments() -> Vec<Segment> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, with a name and its headers, and the list that it was given.
        unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()).iter();
            let loaded = headers.filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_R != 0);
            (*all.cast::<Vec<Segment>>()).extend(loaded.map(|header| {
                let start = info.dlpi_addr.wrapping_add(header.p_vaddr);
                let object = CStr::from_ptr(info.dlpi_name).to_string_lossy().into_owned();
                Segment { addresses: start..start + header.p_memsz, flags: header.p_flags, object }
            }));
        }
        0
    }
    let mut all = Vec::new();
    // SAFETY: the callback takes its last argument for this list, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
    all
}

/// The constants found so far, in the order in which they are worth trying.
#[derive(Default)]
struct Found {
    /// Values loaded from memory, and the immediate operands of comparisons.
    likely: Vec<Constant>,
    /// Other integers in instructions.
    possible: Vec<Constant>,
    /// The first entries of each table whose address is taken.
    in_tables: Vec<Constant>,
}

/// The state of a walk through the code that can be reached from an entry point.
struct Walk {
    segments: Vec<Segment>,
    /// Where to decode next. Branches go to the front and calls to the back, so a function precedes those that it calls.
    pending: VecDeque<u64>,
    /// The address that a `lea` last put in each register, so that later loads through that register can be followed.
    bases: HashMap<Register, u64>,
    /// The constant that was last subtracted. Compilers test a range as `bits - low < width`, so adding this to the
    /// next comparison's operand gives the range's upper end.
    subtracted: u64,
    found: Found,
}

impl Walk {
    /// Up to `len` bytes at `address`. Empty unless the address is in a segment whose flags `suits` accepts.
    fn read(&self, address: u64, len: usize, suits: fn(u32) -> bool) -> Vec<u8> {
        let segment = self.segments.iter().find(|segment| segment.addresses.contains(&address) && suits(segment.flags));
        segment.map_or(Vec::new(), |segment| {
            let len = len.min((segment.addresses.end - address) as usize);
            // SAFETY: these bytes lie in a readable segment of an object that the target needs, and so is not unloaded.
            unsafe { std::slice::from_raw_parts(address as *const u8, len) }.to_vec()
        })
    }

    /// Reads up to `len` bytes at `address` as an array of `element`. Writable data is left out: it holds addresses and
    /// state, which differ from run to run.
    fn read_constants(&self, address: u64, len: usize, element: MemorySize) -> Vec<Constant> {
        let bytes = self.read(address, len, |flags| flags & libc::PF_W == 0);
        let words = bytes.chunks_exact(element.size().clamp(1, 8));
        let words = words.map(|word| word.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
        let constant = |word: u64| match element {
            MemorySize::Float32 => Constant::Float(f32::from_bits(word as u32).into()),
            MemorySize::Float64 => Constant::Float(f64::from_bits(word)),
            _ => Constant::Integer(word),
        };
        words.map(constant).collect()
    }

    /// Looks at an instruction's operand in memory, if its address is known.
    fn note_memory(&mut self, instruction: &Instruction) {
        let offset = instruction.memory_displacement64();
        let size = instruction.memory_size();
        // The decoder has already made an address relative to the instruction absolute.
        let base =
            if instruction.is_ip_rel_memory_operand() { Some(&0) } else { self.bases.get(&instruction.memory_base()) };
        match (base.map(|base| base.wrapping_add(offset)), instruction.mnemonic()) {
            (Some(address), Mnemonic::Lea) => {
                self.bases.insert(instruction.op0_register(), address);
                for element in [MemorySize::Float32, MemorySize::Float64] {
                    self.found.in_tables.extend(self.read_constants(address, TABLE_BYTES, element));
                }
            }
            (Some(address), _) => {
                self.found.likely.extend(self.read_constants(address, size.size(), size.element_type()));
                // The operand may be a function pointer, such as an entry for another library or the shim's
                // `lastbit_function`, so try it as code too.
                let pointer = self.read(address, size.size(), |_| true);
                self.pending.extend(pointer.try_into().map(u64::from_le_bytes));
            }
            // Compilers also use `lea` to subtract. A small offset is more likely to be a place in a structure.
            (None, Mnemonic::Lea) if (offset as i32) < -(1 << 12) => {
                self.note_subtracted(u64::from((offset as i32).unsigned_abs()))
            }
            _ => {}
        }
    }

    fn note_subtracted(&mut self, word: u64) {
        self.subtracted = word;
        self.found.possible.push(Constant::Integer(word));
    }

    /// Looks at a number that is part of an instruction.
    fn note_immediate(&mut self, instruction: &Instruction, word: u64) {
        let magnitude = match instruction.op1_kind() {
            OpKind::Immediate8to32 | OpKind::Immediate32 => (word as i32).unsigned_abs().into(),
            _ => (word as i64).unsigned_abs(),
        };
        let bits = if instruction.op1_kind() == OpKind::Immediate64 { word } else { word & u64::from(u32::MAX) };
        match instruction.mnemonic() {
            // This is the size of a stack frame.
            _ if instruction.op0_register() == Register::RSP => {}
            Mnemonic::Cmp => {
                // Code often shifts a float's bits left by one to drop the sign, and so compares with twice the threshold.
                let others = [magnitude, bits >> 1, bits.wrapping_add(std::mem::take(&mut self.subtracted))];
                self.found.likely.push(Constant::Integer(bits));
                self.found.possible.extend(others.map(Constant::Integer));
            }
            Mnemonic::Mov => self.found.possible.push(Constant::Integer(bits)),
            Mnemonic::Add | Mnemonic::Sub => self.note_subtracted(magnitude),
            _ => {}
        }
    }

    /// Looks at one instruction. Returns whether execution can go on to the next.
    fn step(&mut self, instruction: &Instruction) -> bool {
        if instruction.op_kinds().any(|kind| kind == OpKind::Memory) {
            self.note_memory(instruction);
        }
        if let Ok(word) = instruction.try_immediate(1) {
            self.note_immediate(instruction, word);
        }
        match instruction.flow_control() {
            FlowControl::Call => self.pending.push_back(instruction.near_branch_target()),
            FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch => {
                self.pending.push_front(instruction.near_branch_target())
            }
            _ => {}
        }
        use FlowControl::{Call, ConditionalBranch, IndirectCall, Next};
        matches!(instruction.flow_control(), Next | ConditionalBranch | Call | IndirectCall)
    }
}

/// The constants that can be reached from `entry`, likeliest first.
pub(super) fn constants(entry: u64) -> Vec<Constant> {
    let mut segments = segments();
    let home = segments.iter().find(|segment| segment.addresses.contains(&entry)).map(|segment| segment.object.clone());
    segments.retain(|Segment { object, .. }| {
        let name = object.rsplit('/').next().unwrap_or_default();
        home.as_ref() == Some(object) || !RUNTIMES.iter().any(|runtime| name.starts_with(runtime))
    });
    let mut walk =
        Walk { segments, pending: [entry].into(), bases: HashMap::new(), subtracted: 0, found: Found::default() };
    let mut seen = HashSet::new();
    while let Some(mut address) = walk.pending.pop_front() {
        while seen.len() < MAX_INSTRUCTIONS && seen.insert(address) {
            // No instruction is longer than 15 bytes.
            let bytes = walk.read(address, 15, |flags| flags & libc::PF_X != 0);
            let instruction = Decoder::with_ip(64, &bytes, address, DecoderOptions::NONE).decode();
            if instruction.is_invalid() || !walk.step(&instruction) {
                break;
            }
            address = instruction.next_ip();
        }
    }
    let Found { likely, possible, in_tables } = walk.found;
    [likely, possible, in_tables].concat()
}
