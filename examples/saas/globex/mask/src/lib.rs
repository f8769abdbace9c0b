//! Globex's transform: it hides all of an address but its domain.

use shamal::{Bolt, Error, Output, Result, Task, Tuple, fields};

struct Mask;

impl Bolt for Mask {
    fn open(_: &mut Task) -> Result<Self> {
        Ok(Mask)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let email: &str = input.get("email")?;
        let Some((_, domain)) = email.rsplit_once('@') else {
            return Err(Error::reject("the address has no @"));
        };
        let masked = format!("***@{domain}");
        out.emit(fields! { "email": masked.as_str() });
        Ok(())
    }
}

shamal::export!(Bolt: Mask);
