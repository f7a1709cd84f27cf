//! What an audit reports.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use crate::model::Digest;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    JsonSchema,
    IntoStaticStr,
    EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    HiddenUnicode,
    DownloadAndRun,
    CredentialFile,
    EmbeddedSecret,
    UnpinnedServer,
    FalseLock,
    OpaqueCode,
    AutoRun,
    Padding,
    AgentConfig,
}

impl Rule {
    pub fn id(self) -> &'static str {
        self.into()
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::HiddenUnicode => "Text that an agent reads otherwise than a person sees it",
            Self::DownloadAndRun => "A command that runs code which no reviewer has seen",
            Self::CredentialFile => "A file that holds the user's credentials",
            Self::EmbeddedSecret => "A token or private key in a skill",
            Self::UnpinnedServer => "An MCP server whose code can change while the lock does not",
            Self::FalseLock => "A lock entry that its files or its source do not bear out",
            Self::OpaqueCode => "Compiled or archived code, which a reviewer cannot read",
            Self::AutoRun => "A file that a test runner or an editor runs unasked",
            Self::Padding => "Text that blank space pushes out of sight",
            Self::AgentConfig => "An instruction to edit the agent's own memory or settings",
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Serious,
    Warning,
}

impl Severity {
    pub(super) fn serious_if(is_serious: bool) -> Self {
        if is_serious { Self::Serious } else { Self::Warning }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(rename = "AuditFinding")]
pub struct Finding {
    /// From the skill's folder. For `false-lock`, and outside any skill, from the project's.
    pub file: String,
    /// From 1.
    pub line: usize,
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    /// The digest of the text that it is about.
    #[serde(skip)]
    pub content: Digest,
}

impl Finding {
    /// What stays the same when lines are added above it.
    pub fn identity(&self) -> (Rule, Severity, String, Digest) {
        (self.rule, self.severity, self.file.clone(), self.content)
    }

    pub fn is_serious(&self) -> bool {
        self.severity == Severity::Serious
    }

    /// Its file from the project's root, given where its skill is.
    pub fn path(&self, folder: &str) -> String {
        if self.rule == Rule::FalseLock || folder.is_empty() {
            return self.file.clone();
        }
        format!("{folder}/{}", self.file)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}

/// A finding in a text, before it is known whose text that is.
pub(super) struct Hit {
    pub line: usize,
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub content: Digest,
}

impl Hit {
    pub fn in_file(self, file: &str) -> Finding {
        let Self { line, rule, severity, message, content } = self;
        Finding { file: file.to_owned(), line, rule, severity, message, content }
    }
}
