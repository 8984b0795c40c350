//! What lastbit asks of the operating system: files, temporary folders and child processes.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod digest;
pub mod files;
pub mod process;
pub mod temp;
mod text;

pub use digest::digest;
pub use text::{Mistake, decode_text, from_toml, locate, read_text};

/// How many cores this process may use.
pub fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The name of this machine's processor.
pub fn cpu() -> String {
    #[cfg(target_arch = "x86_64")]
    {
        let words =
            (0x8000_0002..=0x8000_0004).map(std::arch::x86_64::__cpuid).flat_map(|id| [id.eax, id.ebx, id.ecx, id.edx]);
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::env::consts::ARCH.to_owned()
}
