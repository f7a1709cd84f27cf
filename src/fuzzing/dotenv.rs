//! `.env` files.

use crate::model::{Secret, VarName};
use crate::project::dotenv::{parse, quote};

/// Line ends do not matter, faults name real lines, and whatever is stored reads back.
pub fn dotenv(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let (mut variables, faults) = parse(text);
    let lines = text.replace("\r\n", "\n").split(['\n', '\r']).count();
    assert!(faults.is_sorted_by(|a, b| a.0 < b.0));
    assert!(faults.iter().all(|(line, _)| (1..=lines).contains(line)));
    if !text.contains('\r') {
        assert_eq!(parse(&text.replace('\n', "\r\n")), (variables.clone(), faults.clone()));
    }

    let name: VarName = "STORED".parse().unwrap();
    let line = format!("{name}={}\n", quote(text));
    assert_eq!(parse(&line), ([(name.clone(), Secret::new(text))].into(), Vec::new()));
    if faults.is_empty() {
        variables.insert(name, Secret::new(text));
        assert_eq!(parse(&format!("{text}\n{line}")), (variables, Vec::new()));
    }
}
