//! The start and the end of a command's output, however much it prints.

use std::collections::VecDeque;

use indelible::Call;

const KEPT_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl Output {
    pub fn push(&mut self, line: &[u8], call: &Call) {
        if !line.trim_ascii().is_empty() {
            call.progress(String::from_utf8_lossy(line.trim_ascii_end()));
        }
        let (head, tail) = line.split_at(line.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.left_out += self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES)).len() as u64;
    }

    pub fn finish(mut self) -> String {
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes are left out here.]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        match String::from_utf8_lossy(self.head.trim_ascii_end()) {
            text if text.is_empty() => "[The command printed nothing.]".to_owned(),
            text => text.into_owned(),
        }
    }
}
