//! Passes healthy messages on, and fails each kind of poison in its own way.

use shamal::{Bolt, Error, Output, Result, Task, Tuple};

struct Screen {
    used: bool,
}

impl Bolt for Screen {
    fn open(_: &mut Task) -> Result<Self> {
        Ok(Screen { used: false })
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let used = std::mem::replace(&mut self.used, true);
        match input.get::<&str>("kind")? {
            "rejected" => return Err(Error::reject("poison")),
            "failing" => return Err(Error::new("poison")),
            "fatal" => panic!("poison"),
            "trips" if used => panic!("tripped"),
            _ => out.emit(input),
        }
        Ok(())
    }
}

shamal::export!(Bolt: Screen);
