//! The `skillpm` command.

/// musl's own allocator asks the kernel for each large buffer, which costs a third of a short run.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    skillpm::run_cli()
}
