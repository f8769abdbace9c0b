//! The module's entry point, and the life cycle that all components share.

use crate::abi::call;
use crate::{Result, Stream, Task, host, stream};
use std::sync::Once;

/// Makes a type the module's component: `export!(Bolt: Split)`, `export!(RichBolt: Join)` or
/// `export!(Spout: Numbers)`. A crate uses it once.
#[macro_export]
macro_rules! export {
    ($kind:ident : $component:ty) => {
        const _: () = {
            type Running = $crate::__private::$kind<$component>;

            #[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
            #[allow(dead_code)]
            extern "C" fn shamal_call_v1(call: u32, size: usize) -> i32 {
                ::std::thread_local! {
                    static RUNNING: ::std::cell::RefCell<::std::option::Option<Running>> =
                        const { ::std::cell::RefCell::new(::std::option::Option::None) };
                }
                RUNNING.with_borrow_mut(|running| $crate::__private::call(running, call, size))
            }
        };
    };
}

/// An open component of some kind.
pub trait Component: Sized {
    const KIND: &str;
    const STREAMS: &[Stream];
    const STATE: bool = false;

    fn open(task: Task) -> Result<Self>;
    fn task(&mut self) -> &mut Task;
    /// Answers a call, with 0 if it does not know it.
    fn call(&mut self, call: u32, size: usize) -> Result<i32>;
}

/// Answers one call of the host.
pub fn call<C: Component>(running: &mut Option<C>, call: u32, size: usize) -> i32 {
    static START: Once = Once::new();
    START.call_once(host::start);
    match dispatch(running, call, size) {
        Ok(answer) => answer,
        Err(error) => host::abort(error.brief()),
    }
}

fn dispatch<C: Component>(running: &mut Option<C>, call: u32, size: usize) -> Result<i32> {
    let mut answer = 0;
    match (call, running.as_mut()) {
        (call::DESCRIBE, _) => stream::describe(C::KIND, C::STREAMS, C::STATE),
        (call::OPEN, _) => {
            let mut task = Task::new(size, C::STREAMS)?;
            task.records.keeps_state = C::STATE;
            *running = Some(C::open(task)?);
        }
        (_, Some(component)) => answer = component.call(call, size)?,
        (_, None) => {}
    }
    if let Some(component) = running {
        component.task().end_call();
    }
    if call == call::CLOSE {
        *running = None; // The component's `Drop` may have work to do.
    }
    Ok(answer)
}
