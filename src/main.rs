//! The `skillpm` command.

/// The static build's C library asks the kernel for each large buffer, which is a third of a sync.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    skillpm::run_cli()
}
