/// The C library's allocator spends a tenth of the time on a list in page faults and locks.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pmo::main()
}
