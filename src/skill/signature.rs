//! OpenSSF model signatures: a signed list of a skill's files, with the signer's certificates.
//!
//! The file is a Sigstore bundle. Its DSSE envelope holds an in-toto statement, which holds the list.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use p521::ecdsa::signature::hazmat::PrehashVerifier;
use ring::digest;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm,
    TrustAnchor, UnixTime, alg_id,
};
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer};
use webpki::ring::{ECDSA_P256_SHA256, ECDSA_P384_SHA384};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage};

use super::Files;
use crate::model::{Difference, Digest, Error, Result};

const SIGNATURE_FILE: &str = "skill.oms.sig";
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const PREDICATE_TYPE: &str = "https://model_signing/signature/v1.0";
/// The object identifier 1.3.6.1.5.5.7.3.3.
const CODE_SIGNING: &[u8] = &[43, 6, 1, 5, 5, 7, 3, 3];
/// Signers leave out git's files. They leave out `.github` too, but hosts load parts from there.
const MAY_BE_UNSIGNED: [&str; 2] = [".gitattributes", ".gitignore"];
const MOST_FILES_NAMED: usize = 20;

/// ECDSA on the curve P-521, which `ring` lacks, over one kind of digest.
#[derive(Debug)]
struct P521(AlgorithmIdentifier, &'static digest::Algorithm);

static P521_SHA256: P521 = P521(alg_id::ECDSA_SHA256, &digest::SHA256);
static P521_SHA384: P521 = P521(alg_id::ECDSA_SHA384, &digest::SHA384);
static P521_SHA512: P521 = P521(alg_id::ECDSA_SHA512, &digest::SHA512);

impl SignatureVerificationAlgorithm for P521 {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let verify = || {
            let key = p521::ecdsa::VerifyingKey::from_sec1_bytes(key)?;
            let signature = p521::ecdsa::Signature::from_der(signature)?;
            key.verify_prehash(digest::digest(self.1, message).as_ref(), &signature)
        };
        verify().map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0
    }
}

/// The certificates that a signature may chain to.
pub struct Roots {
    anchors: Vec<TrustAnchor<'static>>,
    /// Of the certificates themselves, so that line ends and comments do not change it.
    pub digest: Digest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    verification_material: Material,
    dsse_envelope: Envelope,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Material {
    x509_certificate_chain: Chain,
}

/// The signer's certificate comes first.
#[derive(Deserialize)]
struct Chain {
    certificates: Vec<Certificate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Certificate {
    #[serde(deserialize_with = "from_base64")]
    raw_bytes: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    #[serde(deserialize_with = "from_base64")]
    payload: Vec<u8>,
    payload_type: String,
    signatures: [Signature; 1],
}

#[derive(Deserialize)]
struct Signature {
    #[serde(deserialize_with = "from_base64")]
    sig: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement {
    predicate_type: String,
    predicate: Predicate,
}

#[derive(Deserialize)]
struct Predicate {
    serialization: Serialization,
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Serialization {
    method: String,
    hash_type: String,
    #[serde(default)]
    ignore_paths: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    digest: String,
}

impl Roots {
    pub fn parse(pem: &[u8]) -> Result<Self> {
        let refusal = || {
            Error::new("it is not a certificate")
                .hint("`trust` takes a PEM file, which starts with `-----BEGIN CERTIFICATE-----`")
        };
        let (mut anchors, mut bytes) = (Vec::new(), Vec::new());
        for certificate in CertificateDer::pem_slice_iter(pem) {
            let certificate = certificate.map_err(|_| refusal())?;
            let anchor = webpki::anchor_from_trusted_cert(&certificate).map_err(|_| refusal())?;
            anchors.push(anchor.to_owned());
            bytes.extend_from_slice(&certificate);
        }
        if anchors.is_empty() {
            return Err(refusal());
        }
        Ok(Self { anchors, digest: Digest::of(bytes) })
    }

    /// Checks that `files` are exactly those that someone under these roots signed.
    pub fn verify(&self, files: &Files) -> Result<()> {
        let Some(file) = files.get(SIGNATURE_FILE) else {
            return Err(Error::new(format!(
                "its signature is missing: it has no {SIGNATURE_FILE}"
            )));
        };
        let bundle: Bundle = parse(&file.content.read()?)?;
        let (chain, envelope) =
            (bundle.verification_material.x509_certificate_chain, bundle.dsse_envelope);
        let chain = Vec::from_iter(chain.certificates.into_iter().map(|it| it.raw_bytes.into()));
        let Some((signer, issuers)) = chain.split_first() else {
            return Err(unreadable("it holds no certificate"));
        };
        let signer = EndEntityCert::try_from(signer).map_err(unreadable)?;
        self.check_chain(&signer, issuers)?;
        check_envelope(&signer, &envelope)?;

        let statement: Statement = parse(&envelope.payload)?;
        let Serialization { method, hash_type, .. } = &statement.predicate.serialization;
        let is_known = envelope.payload_type == PAYLOAD_TYPE
            && statement.predicate_type == PREDICATE_TYPE
            && method == "files"
            && hash_type == "sha256";
        if !is_known {
            return Err(unreadable("it is not a version 1.0 list of whole files by SHA-256"));
        }
        check_files(&statement.predicate, files)
    }

    fn check_chain(&self, signer: &EndEntityCert, issuers: &[CertificateDer]) -> Result<()> {
        let algorithms =
            [ALL_VERIFICATION_ALGS, &[&P521_SHA256, &P521_SHA384, &P521_SHA512]].concat();
        let check_at = |time| {
            let usage = KeyUsage::required_if_present(CODE_SIGNING);
            signer
                .verify_for_usage(&algorithms, &self.anchors, issuers, time, usage, None, None)
                .map(drop)
        };
        // A signature has no trusted date, and a lock must not go bad with age. So the chain is
        // judged as of the day on which the signer's certificate starts, which the first try tells.
        let verdict = match check_at(UnixTime::since_unix_epoch(Duration::ZERO)) {
            Err(webpki::Error::CertNotValidYet { not_before, .. }) => check_at(not_before),
            verdict => verdict,
        };
        match verdict {
            Ok(()) => Ok(()),
            Err(webpki::Error::UnknownIssuer | webpki::Error::InvalidSignatureForPublicKey) => {
                Err(Error::new("its signature is from another root"))
            }
            Err(
                webpki::Error::UnsupportedSignatureAlgorithmContext(_)
                | webpki::Error::UnsupportedSignatureAlgorithmForPublicKeyContext(_),
            ) => Err(unsupported("one of its certificates is signed with it")),
            Err(why) => Err(Error::new(format!("its signer's certificates are not valid: {why}"))),
        }
    }
}

fn check_envelope(signer: &EndEntityCert, envelope: &Envelope) -> Result<()> {
    let Envelope { payload, payload_type, signatures: [signature] } = envelope;
    let head = format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len());
    let message = [head.as_bytes(), payload].concat();
    for algorithm in [ECDSA_P256_SHA256, ECDSA_P384_SHA384, &P521_SHA512] {
        match signer.verify_signature(algorithm, &message, &signature.sig) {
            Ok(()) => return Ok(()),
            Err(webpki::Error::UnsupportedSignatureAlgorithmForPublicKeyContext(_)) => {}
            Err(_) => {
                return Err(Error::new(
                    "its signature was altered, or is not by its certificate's key",
                ));
            }
        }
    }
    Err(unsupported("the signer's key must be ECDSA on P-256, P-384 or P-521"))
}

fn unsupported(detail: &str) -> Error {
    Error::new("its signature uses an algorithm that skillpm does not support").details([detail])
}

fn check_files(list: &Predicate, files: &Files) -> Result<()> {
    let signed =
        BTreeMap::from_iter(list.resources.iter().map(|it| (it.name.as_str(), it.digest.clone())));
    let mut present = BTreeMap::new();
    for file in files.iter() {
        let path = file.path.as_str();
        let is_left_out = MAY_BE_UNSIGNED.contains(&path)
            && list.serialization.ignore_paths.contains(path)
            && !signed.contains_key(path);
        if path != SIGNATURE_FILE && !is_left_out {
            present.insert(path, file.digest.hex());
        }
    }
    let differences = Difference::between(&signed, &present);
    if differences.is_empty() {
        return Ok(());
    }
    let named = differences.iter().take(MOST_FILES_NAMED);
    let more = differences.len().saturating_sub(MOST_FILES_NAMED);
    Err(Error::new("its signature is over other files")
        .details(named.map(|(path, change)| format!("{} {path}", change.sign())))
        .details((more > 0).then(|| format!("and {more} more"))))
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(unreadable)
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::new(format!("its signature cannot be read: {why}"))
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(from)?).map_err(de::Error::custom)
}
