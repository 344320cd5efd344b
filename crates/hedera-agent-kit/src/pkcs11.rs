//! A key in hardware, reached through a PKCS #11 module.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use alloy_primitives::{B256, keccak256};
use async_trait::async_trait;
use cryptoki::context::{CInitializeArgs, CInitializeFlags, Pkcs11};
use cryptoki::error::{Error as DeviceError, RvError};
use cryptoki::mechanism::Mechanism;
use cryptoki::mechanism::eddsa::{EddsaParams, EddsaSignatureScheme};
use cryptoki::object::{Attribute, AttributeType, ObjectClass, ObjectHandle};
use cryptoki::session::{Session, UserType};
use cryptoki::types::AuthPin;
use hak_core::text::quote;
use hak_core::{Error, PublicKey, Result, Signer, codes};
use parking_lot::Mutex;

/// How many signatures are kept: more than can be in flight.
const KEPT: usize = 2048;
/// The object identifier of secp256k1, in DER.
const SECP256K1: [u8; 7] = [0x06, 0x05, 0x2b, 0x81, 0x04, 0x00, 0x0a];

/// Signs with an ED25519 or secp256k1 key that never leaves its token.
///
/// It verifies each signature before it gives it, and has the token sign each body once.
#[derive(Clone)]
pub struct Pkcs11Signer {
    public: PublicKey,
    device: Arc<Mutex<Device>>,
}

struct Device {
    module: PathBuf,
    token_label: String,
    key_label: String,
    /// Dropped once the token has refused it, since a few wrong tries lock the token.
    pin: Option<AuthPin>,
    /// Dropped after a failure, so that a token which was unplugged is found again.
    open: Option<(Session, ObjectHandle)>,
    /// By the body's hash, the latest last.
    signed: VecDeque<(B256, Vec<u8>)>,
}

impl Pkcs11Signer {
    /// Loads `module`, logs in to the token with `token_label`, and finds the key pair with `key_label`.
    pub async fn open(
        module: impl Into<PathBuf>,
        token_label: &str,
        key_label: &str,
        pin: &str,
    ) -> Result<Self> {
        let mut device = Device {
            module: module.into(),
            token_label: token_label.trim().to_owned(),
            key_label: key_label.trim().to_owned(),
            pin: Some(pin.into()),
            open: None,
            signed: VecDeque::new(),
        };
        let open = move || {
            let (session, key) = device.connect()?;
            let public = device.public_key(&session)?;
            device.open = Some((session, key));
            Ok(Self {
                public,
                device: Arc::new(Mutex::new(device)),
            })
        };
        blocking(open)
            .await
            .map_err(|error| Error::config(error.message()))
    }
}

impl Device {
    fn connect(&mut self) -> Result<(Session, ObjectHandle)> {
        let module = Pkcs11::new(&self.module).map_err(|error| {
            failed(format!(
                "cannot load the PKCS #11 module {}: {error}",
                self.module.display()
            ))
        })?;
        match module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)) {
            Ok(()) | Err(DeviceError::Pkcs11(RvError::CryptokiAlreadyInitialized, _)) => {}
            Err(error) => return Err(device_failed(error)),
        }
        let mut slots = module.get_slots_with_token().map_err(device_failed)?;
        slots.retain(|slot| {
            module
                .get_token_info(*slot)
                .is_ok_and(|it| it.label().trim() == self.token_label)
        });
        let slot = only(slots, "token", &self.token_label)?;
        let session = module.open_ro_session(slot).map_err(device_failed)?;
        let wrong_pin = || failed("the PKCS #11 token refused the PIN".to_owned());
        match session.login(
            UserType::User,
            Some(self.pin.as_ref().ok_or_else(wrong_pin)?),
        ) {
            Ok(()) | Err(DeviceError::Pkcs11(RvError::UserAlreadyLoggedIn, _)) => {}
            Err(DeviceError::Pkcs11(RvError::PinIncorrect | RvError::PinLenRange, _)) => {
                self.pin = None;
                return Err(wrong_pin());
            }
            Err(error) => return Err(device_failed(error)),
        }
        let key = self.find(&session, ObjectClass::PRIVATE_KEY, "private key")?;
        Ok((session, key))
    }

    fn find(&self, session: &Session, class: ObjectClass, what: &str) -> Result<ObjectHandle> {
        let template = [
            Attribute::Class(class),
            Attribute::Label(self.key_label.clone().into_bytes()),
        ];
        only(
            session.find_objects(&template).map_err(device_failed)?,
            what,
            &self.key_label,
        )
    }

    fn public_key(&self, session: &Session) -> Result<PublicKey> {
        let object = self.find(session, ObjectClass::PUBLIC_KEY, "public key")?;
        let attributes =
            session.get_attributes(object, &[AttributeType::EcParams, AttributeType::EcPoint]);
        let key = match attributes.map_err(device_failed)?.as_slice() {
            [Attribute::EcParams(curve), Attribute::EcPoint(point)] => {
                // The point should be in an OCTET STRING, and some tokens give it bare.
                let bare = if [32, 33, 65].contains(&point.len()) {
                    point
                } else {
                    point.get(2..).unwrap_or_default()
                };
                PublicKey::from_bytes(bare)
                    .ok()
                    .filter(|key| key.is_ecdsa() == (*curve == SECP256K1))
            }
            _ => None,
        };
        key.ok_or_else(|| {
            failed(format!(
                "the key {} is neither ED25519 nor secp256k1",
                quote(&self.key_label)
            ))
        })
    }

    /// Runs `work` in the session, and once more in a new one if that fails.
    fn with_session<T>(
        &mut self,
        work: impl Fn(&Session, ObjectHandle) -> Result<T, DeviceError>,
    ) -> Result<T> {
        if let Some(Ok(done)) = self.open.as_ref().map(|(session, key)| work(session, *key)) {
            return Ok(done);
        }
        self.open = None;
        let (session, key) = self.connect()?;
        let done = work(&session, key).map_err(device_failed)?;
        self.open = Some((session, key));
        Ok(done)
    }

    fn sign(&mut self, public: PublicKey, body: &[u8]) -> Result<Vec<u8>> {
        let hash = keccak256(body);
        if let Some((_, signature)) = self.signed.iter().rfind(|(it, _)| *it == hash) {
            return Ok(signature.clone());
        }
        let signature = self.with_session(|session, key| match public.is_ecdsa() {
            true => session.sign(&Mechanism::Ecdsa, key, hash.as_slice()),
            false => session.sign(
                &Mechanism::Eddsa(EddsaParams::new(EddsaSignatureScheme::Pure)),
                key,
                body,
            ),
        })?;
        let signature = public.verified(body, &signature).ok_or_else(|| {
            failed(
                "the PKCS #11 token made a signature that does not match its public key".to_owned(),
            )
        })?;
        if self.signed.len() == KEPT {
            self.signed.pop_front();
        }
        self.signed.push_back((hash, signature.clone()));
        Ok(signature)
    }
}

#[async_trait]
impl Signer for Pkcs11Signer {
    fn public_key(&self) -> PublicKey {
        self.public
    }

    async fn sign(&self, body: &[u8]) -> Result<Vec<u8>> {
        let (this, body) = (self.clone(), body.to_vec());
        blocking(move || this.device.lock().sign(this.public, &body)).await
    }

    async fn probe(&self) -> Result<()> {
        let device = self.device.clone();
        let look = |session: &Session, key| {
            session
                .get_attributes(key, &[AttributeType::Sign])
                .map(drop)
        };
        blocking(move || device.lock().with_session(look)).await
    }
}

impl fmt::Debug for Pkcs11Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pkcs11Signer")
            .field("public", &self.public)
            .finish_non_exhaustive()
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|_| Err(failed("the PKCS #11 module crashed".to_owned())))
}

fn only<T>(mut found: Vec<T>, what: &str, label: &str) -> Result<T> {
    match (found.pop(), found.is_empty()) {
        (Some(one), true) => Ok(one),
        (Some(_), false) => Err(failed(format!(
            "more than one {what} has the label {}",
            quote(label)
        ))),
        (None, _) => Err(failed(format!("no {what} has the label {}", quote(label)))),
    }
}

fn failed(message: String) -> Error {
    Error::new(codes::SIGNER_FAILED, message)
}

fn device_failed(error: DeviceError) -> Error {
    failed(format!("the PKCS #11 token failed: {error}"))
}
