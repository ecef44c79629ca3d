//! Talking to an OpenID Connect provider. Nothing is cached, so a changed key or address counts at
//! once, and a provider that is down never stops the server.

use std::fmt;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::{Client, RequestBuilder, header};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::http::outbound::{self, describe, is_loopback};

use crate::auth::{new_secret, normal_email};

const ANSWER_WITHIN: Duration = Duration::from_secs(8);
const MAX_ANSWER_BYTES: usize = 256 << 10;
const MAX_SUBJECT_BYTES: usize = 255;

#[derive(Clone, Default)]
pub struct OidcConfig {
    pub issuer: Option<Url>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// What the page calls it. The issuer's host by default.
    pub name: Option<String>,
}

impl OidcConfig {
    /// Codes and tokens travel only over TLS, or within this machine.
    pub fn is_private(url: &Url) -> bool {
        url.scheme() == "https" || url.scheme() == "http" && is_loopback(url)
    }
}

impl fmt::Debug for OidcConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OidcConfig").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}

/// The secrets of one try, which only the browser that began it holds.
#[derive(Serialize, Deserialize)]
pub struct Secrets {
    pub state: String,
    nonce: String,
    verifier: String,
}

impl Secrets {
    pub fn generate() -> Self {
        Self {
            state: new_secret("state"),
            nonce: new_secret("nonce"),
            verifier: new_secret("pkce"),
        }
    }
}

/// Whom the provider vouches for.
pub struct Vouched {
    /// The issuer and the subject, which never pass to another person as an address can.
    pub identity: String,
    pub name: Option<String>,
    /// Left out if the provider says that it has not verified it.
    pub email: Option<String>,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: Option<String>,
}

/// Read one by one, so that a key of an unknown kind spoils no other.
#[derive(Deserialize)]
struct Keys {
    keys: Vec<Value>,
}

#[derive(Debug, Deserialize)]
struct Claims {
    sub: String,
    nonce: Option<String>,
    azp: Option<String>,
    name: Option<String>,
    email: Option<String>,
    /// Some providers write it as a string.
    #[serde(default)]
    email_verified: Value,
}

pub struct Provider {
    pub name: String,
    issuer: Url,
    client_id: String,
    client_secret: Option<String>,
    client: Result<Client, String>,
}

/// Errors are for the operator's log, and quote no code or token.
impl Provider {
    pub fn new(config: OidcConfig) -> Option<Self> {
        let (issuer, client_id) = config.issuer.zip(config.client_id)?;
        let name = config.name.or_else(|| issuer.host_str().map(String::from))?;
        let client = outbound::client(&issuer, ANSWER_WITHIN);
        Some(Self { name, issuer, client_id, client_secret: config.client_secret, client })
    }

    pub async fn authorization_url(&self, secrets: &Secrets, back: &str) -> Result<Url, String> {
        let mut url = endpoint(&self.discover().await?.authorization_endpoint)?;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&secrets.verifier));
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("scope", "openid email profile"),
            ("client_id", &self.client_id),
            ("redirect_uri", back),
            ("state", &secrets.state),
            ("nonce", &secrets.nonce),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    pub async fn redeem(
        &self,
        code: &str,
        secrets: &Secrets,
        back: &str,
    ) -> Result<Vouched, String> {
        let found = self.discover().await?;
        let request = self.token_request(&found, code, secrets, back)?;
        let tokens: Tokens = read("the token endpoint", request).await?;
        let keys: Keys = read("the key set", self.get(&found.jwks_uri)?).await?;
        let mut claims =
            check(&tokens.id_token, &keys, &found.issuer, &self.client_id, &secrets.nonce)?;
        if claims.email.is_none()
            && let Some((url, token)) = found.userinfo_endpoint.zip(tokens.access_token)
        {
            let more: Claims = read("userinfo", self.get(&url)?.bearer_auth(token)).await?;
            if more.sub != claims.sub {
                return Err("userinfo is about another person than the ID token".into());
            }
            claims = Claims { name: more.name.or(claims.name), ..more };
        }
        let unverified = claims.email_verified == false || claims.email_verified == "false";
        Ok(Vouched {
            identity: format!("{} {}", found.issuer, claims.sub),
            name: claims.name,
            email: claims.email.as_deref().filter(|_| !unverified).and_then(normal_email),
        })
    }

    fn token_request(
        &self,
        found: &Discovery,
        code: &str,
        secrets: &Secrets,
        back: &str,
    ) -> Result<RequestBuilder, String> {
        let mut request = self.client.clone()?.post(endpoint(&found.token_endpoint)?);
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", back),
            ("code_verifier", &secrets.verifier),
        ]);
        let methods = found.token_endpoint_auth_methods_supported.as_ref();
        let basic = methods.is_none_or(|all| all.iter().any(|one| one == "client_secret_basic"));
        match &self.client_secret {
            // RFC 6749, section 2.3.1: both are form-encoded first.
            Some(secret) if basic => {
                let encode = |text: &str| {
                    String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()))
                };
                request = request.basic_auth(encode(&self.client_id), Some(encode(secret)));
            }
            secret => {
                form.append_pair("client_id", &self.client_id);
                form.extend_pairs(secret.iter().map(|secret| ("client_secret", secret)));
            }
        }
        let request = request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        Ok(request.body(form.finish()))
    }

    async fn discover(&self) -> Result<Discovery, String> {
        let issuer = self.issuer.as_str().trim_end_matches('/');
        let request = self.get(&format!("{issuer}/.well-known/openid-configuration"))?;
        let found: Discovery = read("discovery", request).await?;
        if found.issuer.trim_end_matches('/') != issuer {
            return Err(format!("it calls itself {:?}: set oidc_issuer to that", found.issuer));
        }
        Ok(found)
    }

    fn get(&self, url: &str) -> Result<RequestBuilder, String> {
        Ok(self.client.clone()?.get(endpoint(url)?))
    }
}

fn endpoint(url: &str) -> Result<Url, String> {
    let parsed = Url::parse(url).ok().filter(OidcConfig::is_private);
    parsed.ok_or_else(|| format!("its address {url:?} is not an https address"))
}

async fn read<T: DeserializeOwned>(what: &str, request: RequestBuilder) -> Result<T, String> {
    let failed = |error| format!("{what} did not answer: {}", describe(error));
    let mut response = request.send().await.map_err(failed)?;
    let body = outbound::body(&mut response, MAX_ANSWER_BYTES).await.map_err(failed)?;
    let body = body.ok_or_else(|| format!("{what} sent over {} KiB", MAX_ANSWER_BYTES >> 10))?;
    if !response.status().is_success() {
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let error = answer["error"].as_str().unwrap_or_default();
        return Err(format!("{what} answered {} {error:.40}", response.status()));
    }
    serde_json::from_slice(&body).map_err(|_| format!("{what} did not send the expected JSON"))
}

/// OpenID Connect Core, section 3.1.3.7.
fn check(
    token: &str,
    keys: &Keys,
    issuer: &str,
    client: &str,
    nonce: &str,
) -> Result<Claims, String> {
    let header = jsonwebtoken::decode_header(token).map_err(|_| "the ID token is not a JWT")?;
    let mut rules = Validation::new(header.alg);
    rules.set_issuer(&[issuer]);
    rules.set_audience(&[client]);
    rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
    let candidates = (keys.keys.iter())
        .filter_map(|key| Jwk::deserialize(key).ok())
        .filter(|key| header.kid.is_none() || key.common.key_id == header.kid)
        .filter_map(|key| DecodingKey::from_jwk(&key).ok())
        // A key that is published proves nothing as a shared secret.
        .filter(|key| key.family() != AlgorithmFamily::Hmac);
    let mut verdict = Err("none of its published keys signed the ID token".to_owned());
    for key in candidates {
        verdict = jsonwebtoken::decode::<Claims>(token, &key, &rules)
            .map_err(|error| format!("the ID token is not valid: {error}"));
        if verdict.is_ok() {
            break;
        }
    }
    let claims = verdict?.claims;
    if claims.nonce.as_deref() != Some(nonce) || claims.azp.as_ref().is_some_and(|to| to != client)
    {
        return Err("the ID token was made for another sign-in".into());
    }
    if !(1..=MAX_SUBJECT_BYTES).contains(&claims.sub.len()) || claims.sub.contains(char::is_control)
    {
        return Err("the ID token's subject is not valid".into());
    }
    Ok(claims)
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::rand::SystemRandom;
    use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
    use jsonwebtoken::{Algorithm, EncodingKey, Header};
    use serde_json::json;

    use super::*;

    fn new_key() -> EncodingKey {
        let pair =
            EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &SystemRandom::new());
        EncodingKey::from_ec_der(pair.unwrap().as_ref())
    }

    #[test]
    fn an_id_token_counts_only_if_the_provider_signed_it_for_this_sign_in() {
        let (ours, shared) = (new_key(), EncodingKey::from_secret(&[7; 32]).unwrap());
        let publish = |key, alg| json!(Jwk::from_encoding_key(key, alg).unwrap());
        let published = [publish(&shared, Algorithm::HS256), publish(&ours, Algorithm::ES256)];
        let keys = Keys { keys: [json!({ "kty": 1 })].into_iter().chain(published).collect() };
        let accepts = |key: &EncodingKey, alg, claim: &str, value: Value| {
            let exp = jsonwebtoken::get_current_timestamp() + 600;
            let mut claims =
                json!({ "iss": "i", "aud": "c", "sub": "s", "nonce": "n", "exp": exp });
            claims[claim] = value;
            let token = jsonwebtoken::encode(&Header::new(alg), &claims, key).unwrap();
            check(&token, &keys, "i", "c", "n").is_ok()
        };
        assert!(accepts(&ours, Algorithm::ES256, "name", json!("Ada")));
        assert!(!accepts(&new_key(), Algorithm::ES256, "name", json!("Ada")));
        assert!(!accepts(&shared, Algorithm::HS256, "name", json!("Ada")));
        for claim in ["iss", "aud", "nonce", "azp"] {
            assert!(!accepts(&ours, Algorithm::ES256, claim, json!("other")), "{claim}");
        }
        for (claim, value) in [("exp", json!(1)), ("nonce", Value::Null), ("sub", json!(""))] {
            assert!(!accepts(&ours, Algorithm::ES256, claim, value), "{claim}");
        }
    }
}
