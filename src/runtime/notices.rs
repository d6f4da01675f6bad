//! Things to tell the user once the work has succeeded.

use std::sync::Mutex;

use super::driver::POISON;

static NOTICES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn add(notice: String) {
    NOTICES.lock().expect(POISON).push(notice);
}

pub fn take() -> Vec<String> {
    std::mem::take(&mut NOTICES.lock().expect(POISON))
}
