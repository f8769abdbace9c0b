//! The module's imports.

pub use imports::{abort, http_cancel, http_result, http_send, input, log, output, start};

#[cfg(target_family = "wasm")]
mod imports {
    use crate::abi::Level;

    #[link(wasm_import_module = "shamal")]
    unsafe extern "C" {
        #[link_name = "input"]
        fn shamal_input(ptr: *mut u8, size: usize);
        #[link_name = "output"]
        fn shamal_output(ptr: *const u8, size: usize);
        #[link_name = "log"]
        fn shamal_log(level: u32, ptr: *const u8, size: usize);
        #[link_name = "abort"]
        fn shamal_abort(ptr: *const u8, size: usize) -> !;
        #[link_name = "http_send"]
        fn shamal_http_send(ptr: *const u8, size: usize) -> u32;
        #[link_name = "http_wait"]
        fn shamal_http_wait(handle: u32) -> usize;
        #[link_name = "http_take"]
        fn shamal_http_take(handle: u32, ptr: *mut u8, size: usize);
    }

    unsafe extern "C" {
        fn __wasm_call_ctors();
    }

    /// Prepares the instance for its first call.
    pub fn start() {
        // SAFETY: the linker makes this function, and it runs once. If nothing called it, the
        // linker would run the constructors and the destructors around every call.
        unsafe { __wasm_call_ctors() };
        std::panic::set_hook(Box::new(|panic| {
            let payload = panic.payload();
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied());
            let text = text.unwrap_or("a value that is not text");
            match panic.location() {
                Some(place) => abort(&format!("panic at {place}: {text}")),
                None => abort(&format!("panic: {text}")),
            }
        }));
    }

    /// Replaces `payload` with the call's own.
    pub fn input(payload: &mut Vec<u8>, size: usize) {
        payload.clear();
        payload.reserve(size);
        // SAFETY: there is room for `size` bytes, and the host writes them all or traps.
        unsafe {
            shamal_input(payload.as_mut_ptr(), size);
            payload.set_len(size);
        }
    }

    pub fn output(records: &[u8]) {
        // SAFETY: the host only reads the range.
        unsafe { shamal_output(records.as_ptr(), records.len()) }
    }

    pub fn log(level: Level, line: &str) {
        // SAFETY: the host only reads the range.
        unsafe { shamal_log(level as u32, line.as_ptr(), line.len()) }
    }

    pub fn abort(message: &str) -> ! {
        // SAFETY: the host only reads the range, and does not return.
        unsafe { shamal_abort(message.as_ptr(), message.len()) }
    }

    pub fn http_send(request: &[u8]) -> u32 {
        // SAFETY: the host only reads the range.
        unsafe { shamal_http_send(request.as_ptr(), request.len()) }
    }

    /// Waits for a request's result, and frees its handle.
    pub fn http_result(handle: u32) -> Vec<u8> {
        // SAFETY: there is room for `size` bytes, and the host writes them all or traps.
        unsafe {
            let size = shamal_http_wait(handle);
            let mut result = Vec::with_capacity(size);
            shamal_http_take(handle, result.as_mut_ptr(), size);
            result.set_len(size);
            result
        }
    }

    pub fn http_cancel(handle: u32) {
        // SAFETY: with size 0 the host writes nothing.
        unsafe { shamal_http_take(handle, std::ptr::null_mut(), 0) }
    }
}

/// A host in memory, so that a guest also compiles for `cargo test` and for editors.
#[cfg(not(target_family = "wasm"))]
pub mod imports {
    use crate::abi::Level;
    use std::cell::RefCell;

    thread_local! {
        pub static PAYLOAD: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        pub static OUTPUTS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
        /// Each request that was sent, until its handle is freed.
        pub static REQUESTS: RefCell<Vec<Option<Vec<u8>>>> = const { RefCell::new(Vec::new()) };
    }

    pub fn start() {}

    pub fn input(payload: &mut Vec<u8>, size: usize) {
        payload.clear();
        PAYLOAD.with_borrow(|given| payload.extend_from_slice(&given[..size]));
    }

    pub fn output(records: &[u8]) {
        OUTPUTS.with_borrow_mut(|outputs| outputs.push(records.to_vec()));
    }

    pub fn log(_: Level, line: &str) {
        eprintln!("{line}");
    }

    pub fn abort(message: &str) -> ! {
        panic!("{message}")
    }

    pub fn http_send(request: &[u8]) -> u32 {
        REQUESTS.with_borrow_mut(|requests| {
            requests.push(Some(request.to_vec()));
            requests.len() as u32
        })
    }

    /// Returns `{error: "no network outside WebAssembly", cause: 2}`.
    pub fn http_result(handle: u32) -> Vec<u8> {
        http_cancel(handle);
        b"\x82\xa5error\xbeno network outside WebAssembly\xa5cause\x02".to_vec()
    }

    pub fn http_cancel(handle: u32) {
        let request = REQUESTS.with_borrow_mut(|requests| requests[handle as usize - 1].take());
        assert!(request.is_some(), "handle {handle} was freed twice");
    }
}
