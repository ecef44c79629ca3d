//! A certificate from an ACME authority (RFC 8555), proved on the server's own port (RFC 8737).

use std::convert::Infallible;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use axum::body::{Body, Bytes};
use instant_acme::{
    Account, AuthorizationStatus, BodyWrapper, BytesResponse, ChallengeType, HttpClient,
    Identifier, NewAccount, NewOrder, Order, OrderStatus, RetryPolicy,
};
use jiff::Timestamp;
use rcgen::{CertificateParams, CustomExtension, KeyPair};
use sha2::{Digest, Sha256};
use tokio::time::{sleep, timeout};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::sign::CertifiedKey;
use url::Url;

use super::{Certificate, Shelf, provider};
use crate::http::outbound;

const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const ORDER_WITHIN: Duration = Duration::from_secs(300);
const POLLING: RetryPolicy = RetryPolicy::new().timeout(Duration::from_secs(120));
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Tripled after each failure, because authorities limit failed orders.
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub struct Acme {
    directory: Url,
    name: String,
    email: Option<String>,
    /// One for each authority, so that a trial authority's certificate is not kept after it.
    folder: PathBuf,
}

impl Acme {
    pub fn new(directory: Url, name: &str, email: Option<String>, data_dir: &Path) -> Self {
        let hash = Sha256::digest(directory.as_str());
        let hash: String = hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        Self { directory, name: name.to_owned(), email, folder: data_dir.join("acme").join(hash) }
    }

    pub fn kept(&self) -> Option<Certificate> {
        let pem = std::fs::read(self.certificate_path()).ok()?;
        Certificate::parse(&pem, &pem).ok()
    }

    fn certificate_path(&self) -> PathBuf {
        self.folder.join(format!("{}.pem", self.name))
    }

    fn account_path(&self) -> PathBuf {
        self.folder.join("account.json")
    }

    pub async fn renew(&self, shelf: &Shelf) -> Infallible {
        let mut pause = FIRST_PAUSE;
        loop {
            let spare = |held: Certificate| {
                Duration::try_from(held.until.duration_since(Timestamp::now()) - held.margin()).ok()
            };
            if let Some(spare) = shelf.current().and_then(spare) {
                // Timers stand still while a machine is suspended.
                sleep(spare.min(LONGEST_PAUSE)).await;
                continue;
            }
            let ordered = timeout(ORDER_WITHIN, self.order(shelf)).await;
            shelf.put_challenge(None);
            match ordered.unwrap_or_else(|_| Err("the authority took too long".into())) {
                Ok(certificate) => {
                    // With a wrong clock, each new certificate would be due at once.
                    let rest = certificate.margin().unsigned_abs();
                    shelf.put(certificate);
                    pause = FIRST_PAUSE;
                    sleep(rest).await;
                }
                Err(cause) => {
                    let Self { name, directory, .. } = self;
                    tracing::error!(
                        "no certificate for {name} from {directory}: {cause}. The authority must \
                         reach this server at port 443 of that name, with no proxy that ends TLS. \
                         Trying again in {pause:?}"
                    );
                    sleep(pause).await;
                    pause = LONGEST_PAUSE.min(3 * pause);
                }
            }
        }
    }

    async fn order(&self, shelf: &Shelf) -> Result<Certificate, BoxError> {
        let names = [Identifier::Dns(self.name.clone())];
        let order = self.account().await?.new_order(&NewOrder::new(&names)).await;
        if let Err(instant_acme::Error::Api(problem)) = &order
            && problem.r#type.as_ref().is_some_and(|kind| kind.ends_with(":accountDoesNotExist"))
        {
            std::fs::remove_file(self.account_path())?;
        }
        let mut order = order?;
        self.prove(&mut order, shelf).await?;
        let key = order.finalize().await?;
        let chain = order.poll_certificate(&POLLING).await?;
        let certificate = Certificate::parse(chain.as_bytes(), key.as_bytes())?;
        self.keep(&self.certificate_path(), format!("{key}\n{chain}").as_bytes());
        Ok(certificate)
    }

    async fn account(&self) -> Result<Account, BoxError> {
        let client = Client(outbound::client(&self.directory, ANSWER_WITHIN)?);
        let builder = Account::builder_with_http(Box::new(client));
        let kept = std::fs::read(self.account_path()).ok();
        if let Some(kept) = kept.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(builder.from_credentials(kept).await?);
        }
        let contact = self.email.as_ref().map(|email| format!("mailto:{email}"));
        let contact = Vec::from_iter(contact.as_deref());
        let new = NewAccount {
            contact: &contact,
            terms_of_service_agreed: true,
            only_return_existing: false,
        };
        let (account, credentials) = builder.create(&new, self.directory.to_string(), None).await?;
        self.keep(&self.account_path(), &serde_json::to_vec(&credentials)?);
        Ok(account)
    }

    async fn prove(&self, order: &mut Order, shelf: &Shelf) -> Result<(), BoxError> {
        if let Some(mut authorization) = order.authorizations().next().await.transpose()?
            && authorization.status == AuthorizationStatus::Pending
        {
            let challenge = authorization.challenge(ChallengeType::TlsAlpn01);
            let mut challenge = challenge.ok_or("it offers no tls-alpn-01 challenge")?;
            let answer = self.answer(challenge.key_authorization().digest().as_ref())?;
            shelf.put_challenge(Some(Arc::new(answer)));
            challenge.set_ready().await?;
        }
        if order.poll_ready(&POLLING).await? == OrderStatus::Ready {
            return Ok(());
        }
        let mut authorizations = order.authorizations();
        let mut refused = authorizations.next().await.ok_or("it refused the order")??;
        let problem = refused.refresh().await?.challenges.iter().find_map(|it| it.error.clone());
        Err(problem.map_or_else(|| "it refused the order".into(), BoxError::from))
    }

    /// The certificate that answers a challenge.
    fn answer(&self, digest: &[u8]) -> Result<CertifiedKey, BoxError> {
        let mut params = CertificateParams::new([self.name.clone()])?;
        params.custom_extensions = vec![CustomExtension::new_acme_identifier(digest)];
        let key = KeyPair::generate()?;
        let chain = vec![params.self_signed(&key)?.der().clone()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        // Not `from_der`, whose check refuses the challenge's critical extension.
        Ok(CertifiedKey::new(chain, provider().key_provider.load_private_key(key.into())?))
    }

    /// Writes a file that only this user can read. What cannot be written still serves this run.
    fn keep(&self, path: &Path, bytes: &[u8]) {
        let write = || -> io::Result<()> {
            std::fs::create_dir_all(&self.folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(bytes)?;
            draft.as_file().sync_all()?;
            draft.persist(path)?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!(%error, "cannot write {}, so a restart asks again", path.display());
        }
    }
}

/// The client that the server's other requests use, with its proxy and its authorities.
struct Client(reqwest::Client);

impl HttpClient for Client {
    fn request(
        &self,
        request: hyper::Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, instant_acme::Error>> + Send>> {
        let client = self.0.clone();
        Box::pin(async move { exchange(client, request).await.map_err(instant_acme::Error::Other) })
    }
}

async fn exchange(
    client: reqwest::Client,
    request: hyper::Request<BodyWrapper<Bytes>>,
) -> Result<BytesResponse, BoxError> {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(Body::new(body), MAX_MESSAGE_BYTES).await?;
    let request = client.request(head.method, head.uri.to_string()).headers(head.headers);
    let mut response = request.body(body).send().await.map_err(outbound::describe)?;
    let body = outbound::body(&mut response, MAX_MESSAGE_BYTES).await?;
    let mut answer = hyper::Response::new(Body::from(body.ok_or("its answer is too long")?));
    *answer.status_mut() = response.status();
    *answer.headers_mut() = response.headers().clone();
    Ok(answer.into())
}
