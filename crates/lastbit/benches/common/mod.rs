/// The CPU time of `who`: this process, or its children that have ended.
pub fn cpu_seconds(who: libc::c_int) -> f64 {
    // SAFETY: it writes to a local, for which zeros are valid.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6).sum()
}
