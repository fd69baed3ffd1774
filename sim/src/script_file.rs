//! Replies from a file.

use std::io::{self, BufRead};
use std::time::Duration;

use crate::json::Json;

use crate::answer::Answer;
use crate::documents::{self, Documents};
use crate::fault::Fault;

const KEYS: &str = "thinking, text, calls, stop, status, retry_after, cut_after and delay_ms";

impl Answer {
    /// Reads a script in the form that `indelible sim --script` takes: JSON Lines or a JSON array of
    /// objects such as `{"text": "Hi.", "calls": [{"name": "read", "input": {}}]}`. `name` is what
    /// messages call it.
    ///
    /// # Errors
    ///
    /// If it cannot be read, with the line and the cause.
    pub fn script(name: &str, reader: impl BufRead) -> io::Result<Vec<Self>> {
        read(Documents::new(name, reader)).map_err(documents::invalid)
    }
}

fn read(mut documents: Documents<impl BufRead>) -> Result<Vec<Answer>, String> {
    let mut answers = Vec::new();
    while let Some(document) = documents.next()? {
        answers.push(answer(&document.parse()?).map_err(|why| document.error(why))?);
    }
    Ok(answers)
}

fn answer(entry: &Json) -> Result<Answer, String> {
    // Blocks come in the order in which a model writes them, whatever the order of the keys.
    let mut fields: Vec<_> = entry.fields().iter().collect();
    fields.sort_by_key(|(key, _)| (key != "thinking", key != "text"));
    let mut answer = Answer::empty();
    for (key, value) in fields {
        let text = || value.as_str().ok_or_else(|| format!("`{key}` takes a string"));
        let count = || value.count().ok_or_else(|| format!("`{key}` takes a whole number"));
        answer = match &**key {
            "thinking" => answer.and(Answer::thinking(text()?)),
            "text" => answer.and(Answer::text(text()?)),
            "calls" if value.is_list() => {
                value.items().iter().try_fold(answer, |all, it| call(it).map(|it| all.and(it)))?
            }
            "calls" => return Err("`calls` takes a list".into()),
            "stop" => answer.stop(text()?),
            "status" => match u16::try_from(count()?) {
                Ok(status @ 400..=599) => answer.fault(Fault::status(status)),
                _ => return Err("`status` takes an error status, from 400 to 599".into()),
            },
            "retry_after" => answer.header("retry-after", count()?.to_string()),
            "cut_after" => answer.fault(Fault::cut_after(count()? as usize)),
            "delay_ms" => answer.fault(Fault::delay(Duration::from_millis(count()?))),
            _ => return Err(format!("unknown key `{key}`; a reply has {KEYS}")),
        };
    }
    Ok(answer)
}

fn call(call: &Json) -> Result<Answer, String> {
    let input = &call["input"];
    let is_tidy = call.fields().iter().all(|(key, _)| key == "name" || key == "input");
    match call["name"].as_str().filter(|_| is_tidy) {
        Some(name) if input.is_object() => Ok(Answer::call(name, input.to_value())),
        Some(name) if !input.is_present() => Ok(Answer::call(name, "{}")),
        _ => Err("a call has a `name`, and may have an object as its `input`".into()),
    }
}
