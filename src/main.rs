//! The `skillpm` command.

fn main() -> std::process::ExitCode {
    skillpm::run_cli()
}
