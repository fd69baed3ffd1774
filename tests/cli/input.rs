//! The forms that a capture may take, and what is refused.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::bodies::*;
use crate::command::{command, lines, report, run};

fn edited() -> Vec<Value> {
    capture(|body| body["system"] = "You keep the books.".into())
}

#[test]
fn every_form_gives_the_same_edit_on_its_own_line() {
    let bodies = edited();
    let pretty: Vec<_> = bodies.iter().map(|body| format!("{body:#}")).collect();
    let last_starts = lines(&pretty[..3]).lines().count() + 1;
    let forms = [
        (lines(&bodies), 4),
        (lines(&bodies).trim_end().into(), 4),
        (format!("\u{feff}\r\n{}", lines(&bodies).replace('\n', "\r\n \r\n")), 8),
        (lines(&bodies).replace("\n{", "\n\u{feff}{"), 4),
        (json!(bodies).to_string(), 1),
        (format!("{:#}", json!(bodies)), last_starts + 1),
        (lines(&pretty), last_starts),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("capture.log");
    for (text, line) in forms {
        fs::write(&path, &text).unwrap();
        let outputs = [
            (run(&[&"check"], &text), "<stdin>"),
            (run(&[&"check", &"-"], &text), "<stdin>"),
            (run(&[&"check", &path], ""), path.to_str().unwrap()),
        ];
        for (output, name) in outputs {
            assert_eq!(output.code, 1, "{output:?}");
            assert!(output.stdout.starts_with(&format!("{name}:{line}: system: ")), "{output:?}");
            assert!(output.stdout.ends_with("1 edit in 4 requests.\n"), "{output:?}");
        }
    }
}

#[test]
fn a_folder_is_read_in_natural_order() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["req-2.json", "req-03.JSON", "req-9.jsonl", "req-10.json"];
    let paths = names.map(|name| folder.path().join(name));
    for (path, body) in paths.iter().zip(edited()) {
        fs::write(path, format!("{body:#}")).unwrap();
    }
    fs::write(folder.path().join("notes.txt"), "Not a request.").unwrap();
    fs::write(folder.path().join("._req-2.json"), [0, 5, 22, 7]).unwrap();

    let output = run(&[&"check", &"--json", &folder.path()], "");
    let edit = &serde_json::from_str::<Value>(&output.stdout).unwrap()["edits"][0];
    assert_eq!((&edit["file"], &edit["request"]), (&json!(paths[3]), &json!(4)));
    assert_eq!(edit["continues"], json!({"file": paths[2], "line": 1, "request": 3}));

    let [a, b, c, d] = &paths;
    assert_eq!(run(&[&"check", &"--json", a, b, c, d], "").stdout, output.stdout);
    let alone = run(&[&"check", a], "");
    assert_eq!((alone.code, &*alone.stdout), (0, "No edits in 1 request.\n"));
}

#[test]
fn bad_input_is_refused_with_line_and_cause() {
    let good = r#"{"messages":[]}"#;
    let deep = format!(r#"{{"messages":{}"#, "[".repeat(100_000));
    let cases: [(Vec<u8>, &str); 16] = [
        ("\n\n".into(), ": there is no request to check"),
        ("[]".into(), ": there is no request to check"),
        (format!("{good}\nPOST /v1").into(), ":2: expected a JSON object, found 'P'"),
        (format!("[{good},\n7]").into(), ":2: expected a JSON object, found '7'"),
        (format!("[{good}\n{good}]").into(), ":2: expected ',' or ']'"),
        (format!("[{good},\n]").into(), ":2: remove the ',' ahead of ']'"),
        (b"\xff\xfe{\0".into(), ":1: the text seems to be UTF-16; save it as UTF-8"),
        (b"\x1f\x8b\x08".into(), ":1: the file seems to be compressed; unpack it with `zcat`"),
        (
            format!(r#"{{"system":"{0}","top_p":NaN,"model":"{0}"}}"#, "é".repeat(99)).into(),
            r#":1: not valid JSON: unexpected character near `éééééééééé","top_p":NaN,"model":"ééééééé`"#,
        ),
        ("[".into(), ":1: the array is not closed"),
        (
            format!("{good}\n{{\"system\":\"cut\n{good}").into(),
            r#":2: not valid JSON: unterminated string or control character in string near `{"system":"cut`"#,
        ),
        (
            "{\n\"messages\": [],\n\"stream\": yes\n}".into(),
            r#":3: not valid JSON: unexpected character near `"stream": yes`, in the object that starts on line 1"#,
        ),
        (b"{\"system\":\"caf\xe9\"}".into(), ":1: the text is not UTF-8"),
        (deep.into(), ":1: the object is nested more than 120 levels deep"),
        (
            format!("{good}\n{{\"request\":7}}").into(),
            ":2: not the body of a Messages request: it has no `messages` list",
        ),
        (
            r#"{"messages":[{"role":"tool","content":""}]}"#.into(),
            r#":1: not the body of a Messages request: messages.0: Unexpected role "tool""#,
        ),
    ];
    for (input, expected) in cases {
        let output = run(&[&"check"], input);
        assert_eq!(output.stderr, format!("error: <stdin>{expected}\n"));
        assert_eq!((output.code, &*output.stdout), (2, ""));
    }
}

#[test]
fn what_a_log_holds_in_place_of_a_body_is_named() {
    let good = json!({"messages": []});
    let cases = [
        (json!({"at": 1, "params": good}), "field `params`; unwrap it with `jq -c '.params'`"),
        (json!({"body": good.to_string()}), "unwrap it with `jq -c '.body | fromjson'`"),
        (json!({"it's": good}), "field `it's`; unwrap it"),
        (json!({"type": "message", "role": "assistant"}), "with `jq -c 'select(.messages)'`"),
        (json!([user("Hello.")]), "it is one message; capture the whole body of each request"),
        (json!({"indelible_journal": 1}), "it starts a journal, which `indelible show` reads"),
    ];
    for (input, expected) in cases {
        let output = run(&[&"check"], input.to_string());
        assert!(output.code == 2 && output.stderr.trim_end().ends_with(expected), "{output:?}");
    }
}

#[test]
fn missing_files_and_empty_folders_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("absent.jsonl"), folder.path().into()] {
        let output = run(&[&"check", &path], "");
        assert!(output.stderr.starts_with(&format!("error: {}: ", path.display())), "{output:?}");
        assert_eq!(output.code, 2);
    }
}

#[test]
fn a_body_that_never_ends_is_refused_at_the_limit() {
    let mut child = command().arg("check").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(br#"{"system":""#).unwrap();
    let megabyte = vec![b'x'; 1 << 20];
    assert!((0..140).any(|_| stdin.write_all(&megabyte).is_err()));
    let error = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert_eq!(error, "error: <stdin>:1: the object does not end within 128 MiB\n");
}

#[test]
fn control_characters_reach_no_output() {
    let hostile = "a\u{1b}[2J\n\u{9b}\u{7f}\u{202e}b";
    let bodies = lines(&capture(|body| {
        body["system"] = hostile.into();
        body["tools"][0]["name"] = hostile.into();
    }));
    let role = json!({"messages": [{"role": hostile, "content": ""}]});
    let (text, json) = (run(&[&"check"], &bodies), run(&[&"check", &"--json"], &bodies));
    let errors = [
        run(&[&"check"], role.to_string()),
        run(&[&"check", &hostile], ""),
        run(&[&"check", &format!("--{hostile}")], ""),
    ];
    assert!(text.stdout.contains(r"+ a\u{1b}[2J\n\u{9b}\u{7f}\u{202e}b"), "{text:?}");
    assert_eq!(serde_json::from_str::<Value>(&json.stdout).unwrap()["edits"][0]["after"], hostile);
    for output in [text.stdout, json.stdout].into_iter().chain(errors.map(|it| it.stderr)) {
        assert!(!output.is_empty());
        assert!(!output.contains(['\u{1b}', '\u{9b}', '\u{7f}', '\u{202e}']), "{output:?}");
    }
}

#[test]
fn a_closed_pipe_leaves_the_exit_status_alone() {
    let mut child = command().arg("check").spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(lines(&edited()).as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn what_stands_ahead_of_a_half_written_last_line_is_reported() {
    let edited = capture(|body| body["system"] = "Other.".into());
    let half = &edited[0].to_string()[..50];
    for (bodies, code) in [(edited.clone(), 1), (capture(|_| {}), 2)] {
        let output = run(&[&"check", &"--json"], lines(&bodies) + half);
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&output.stdout).unwrap(),
            report(&bodies)
        );
        assert!(output.stderr.contains("<stdin>:5: ") && output.stderr.contains("ends there"));
        assert_eq!(output.code, code);
    }
}
