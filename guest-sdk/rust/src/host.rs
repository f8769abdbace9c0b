//! The module's imports.

pub use imports::{abort, http_cancel, http_result, http_send, input, log, output, start};
pub use imports::{state_get, state_next, state_put};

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
        #[link_name = "state_get"]
        fn shamal_state_get(name: *const u8, name_size: usize, ptr: *mut u8, size: usize) -> usize;
        #[link_name = "state_put"]
        fn shamal_state_put(
            name: *const u8,
            name_size: usize,
            ptr: *const u8,
            size: usize,
            ttl: i64,
        );
        #[link_name = "state_next"]
        fn shamal_state_next(first: u32, ptr: *mut u8, size: usize) -> usize;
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

    /// Replaces `value` with a cell's, which is empty if it has none.
    #[inline(always)]
    pub fn state_get(name: &str, value: &mut Vec<u8>) {
        // SAFETY: the host reads the name, and does as `fill` asks.
        unsafe { fill(value, |ptr, room| shamal_state_get(name.as_ptr(), name.len(), ptr, room)) }
    }

    #[inline(always)]
    pub fn state_put(name: &str, value: &[u8], ttl_ms: i64) {
        // SAFETY: the host only reads the ranges.
        unsafe { shamal_state_put(name.as_ptr(), name.len(), value.as_ptr(), value.len(), ttl_ms) }
    }

    /// Replaces `key` with the first or the next, which is empty if there is none.
    pub fn state_next(first: bool, key: &mut Vec<u8>) {
        // SAFETY: the host does as `fill` asks.
        unsafe { fill(key, |ptr, room| shamal_state_next(first.into(), ptr, room)) }
    }

    /// # Safety
    /// `ask` must return a size, and write that many bytes if they fit the room that it is given.
    #[inline(always)]
    unsafe fn fill(buffer: &mut Vec<u8>, ask: impl Fn(*mut u8, usize) -> usize) {
        buffer.clear();
        loop {
            let size = ask(buffer.as_mut_ptr(), buffer.capacity());
            if size <= buffer.capacity() {
                // SAFETY: they fit, so they were written.
                return unsafe { buffer.set_len(size) };
            }
            buffer.reserve(size);
        }
    }
}

/// A host in memory, so that a guest also compiles for `cargo test` and for editors.
#[cfg(not(target_family = "wasm"))]
pub mod imports {
    use crate::abi::Level;
    use std::cell::RefCell;
    use std::collections::BTreeMap;

    /// Each cell's value and time to live.
    type Cells = BTreeMap<String, (Vec<u8>, i64)>;

    /// The cells of each key. Nothing expires or is undone.
    #[derive(Default)]
    pub struct Store {
        pub keys: BTreeMap<Vec<u8>, Cells>,
        pub current: Vec<u8>,
    }

    thread_local! {
        pub static PAYLOAD: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        pub static OUTPUTS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
        /// Each request that was sent, until its handle is freed.
        pub static REQUESTS: RefCell<Vec<Option<Vec<u8>>>> = const { RefCell::new(Vec::new()) };
        pub static STORE: RefCell<Store> = RefCell::default();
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

    pub fn state_get(name: &str, value: &mut Vec<u8>) {
        *value = STORE.with_borrow(|store| {
            let cell = store.keys.get(&store.current).and_then(|cells| cells.get(name));
            cell.map(|(value, _)| value.clone()).unwrap_or_default()
        });
    }

    pub fn state_put(name: &str, value: &[u8], ttl_ms: i64) {
        STORE.with_borrow_mut(|store| {
            let cells = store.keys.entry(store.current.clone()).or_default();
            cells.insert(name.into(), (value.to_vec(), ttl_ms));
            cells.retain(|_, (value, _)| !value.is_empty());
            store.keys.retain(|_, cells| !cells.is_empty());
        });
    }

    pub fn state_next(first: bool, key: &mut Vec<u8>) {
        STORE.with_borrow_mut(|store| {
            let next = store.keys.keys().find(|&key| first || *key > store.current);
            *key = next.cloned().unwrap_or_default();
            store.current.clone_from(key);
        });
    }
}
