//! Things to tell the user once the work has succeeded.

use std::sync::Mutex;

const RECENT: usize = 16;

static NOTICES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// An input that is read twice gives its notices once.
pub fn add(notice: String) {
    let mut notices = NOTICES.lock().expect("a panic aborts");
    if notices.iter().rev().take(RECENT).all(|earlier| *earlier != notice) {
        notices.push(notice);
    }
}

pub fn withdraw(notice: &str) {
    NOTICES.lock().expect("a panic aborts").retain(|other| other != notice);
}

pub fn take() -> Vec<String> {
    std::mem::take(&mut NOTICES.lock().expect("a panic aborts"))
}
