//! Outgoing SRTP and SRTCP (RFC 3711 and RFC 7714), written straight into a datagram.
//!
//! A source and an index make the nonce, so they must never be sealed again over other bytes.

use std::fmt;

use aws_lc_rs::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::cipher::{self, EncryptingKey, EncryptionContext, UnboundCipherKey};
use aws_lc_rs::hmac;
use str0m::crypto::dtls::SrtpProfile;

const GCM_TAG_BYTES: usize = 16;
const HMAC_TAG_BYTES: usize = 10;
/// An RTCP packet's type and source stay readable.
const RTCP_CLEAR_BYTES: usize = 8;
const RTCP_ENCRYPTED: u32 = 1 << 31;
const FITS: &str = "the lengths fit the cipher";

pub struct Srtp {
    rtp: Keys,
    rtcp: Keys,
    /// At a report a second, its 31 bits last for decades.
    rtcp_index: u32,
}

impl fmt::Debug for Srtp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Srtp").finish_non_exhaustive()
    }
}

struct Keys {
    cipher: Cipher,
    salt: [u8; 16],
}

enum Cipher {
    Gcm(LessSafeKey),
    Counter(Box<(EncryptingKey, hmac::Key)>),
}

impl Srtp {
    /// `material` is what DTLS exports (RFC 5764, section 4.2). `None` for an unknown profile.
    pub fn new(profile: SrtpProfile, material: &[u8], is_client: bool) -> Option<Self> {
        let (block, gcm, key_bytes, salt_bytes) = match profile {
            SrtpProfile::AES128_CM_SHA1_80 => (&cipher::AES_128, None, 16, 14),
            SrtpProfile::AEAD_AES_128_GCM => (&cipher::AES_128, Some(&aead::AES_128_GCM), 16, 12),
            SrtpProfile::AEAD_AES_256_GCM => (&cipher::AES_256, Some(&aead::AES_256_GCM), 32, 12),
            _ => return None,
        };
        let (keys, salts) = material.split_at_checked(2 * key_bytes)?;
        let side = usize::from(!is_client);
        let counter = |key: &[u8]| EncryptingKey::ctr(UnboundCipherKey::new(block, key).ok()?).ok();
        let master = counter(keys.chunks_exact(key_bytes).nth(side)?)?;
        let master_salt = salts.chunks_exact(salt_bytes).nth(side)?;

        // RFC 3711, section 4.3.
        let derive = |label: u8, bytes: usize| {
            let mut iv = [0; 16];
            iv[..salt_bytes].copy_from_slice(master_salt);
            iv[7] ^= label;
            let mut derived = vec![0; bytes];
            apply_counter(&master, iv, &mut derived);
            derived
        };
        let keys = |label: u8| {
            let key = derive(label, key_bytes);
            let cipher = match gcm {
                Some(gcm) => Cipher::Gcm(LessSafeKey::new(UnboundKey::new(gcm, &key).ok()?)),
                None => {
                    let mac =
                        hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &derive(label + 1, 20));
                    Cipher::Counter(Box::new((counter(&key)?, mac)))
                }
            };
            let mut salt = [0; 16];
            salt[..salt_bytes].copy_from_slice(&derive(label + 2, salt_bytes));
            Some(Keys { cipher, salt })
        };
        Some(Self { rtp: keys(0)?, rtcp: keys(3)?, rtcp_index: 0 })
    }

    /// What sealing adds to an RTP packet.
    pub fn rtp_overhead(&self) -> usize {
        match self.rtp.cipher {
            Cipher::Gcm(_) => GCM_TAG_BYTES,
            Cipher::Counter(_) => HMAC_TAG_BYTES,
        }
    }

    pub fn rtcp_overhead(&self) -> usize {
        self.rtp_overhead() + 4
    }

    /// Fills `out`, which follows `header` in the datagram, with `prefix`, `payload` and the tag.
    pub fn seal_rtp(
        &self,
        (source, index): (u32, u64),
        header: &[u8],
        [prefix, payload]: [&[u8]; 2],
        out: &mut [u8],
    ) {
        let (body, tag) = out.split_at_mut(prefix.len() + payload.len());
        let copy = |body: &mut [u8]| {
            body[..prefix.len()].copy_from_slice(prefix);
            body[prefix.len()..].copy_from_slice(payload);
        };
        match &self.rtp.cipher {
            Cipher::Gcm(key) => {
                let (nonce, aad) = (self.rtp.nonce(source, index), Aad::from(header));
                if prefix.is_empty() {
                    key.seal_out_of_place_scatter(nonce, aad, payload, body, &[], tag).expect(FITS);
                } else {
                    copy(body);
                    let sealed = key.seal_in_place_separate_tag(nonce, aad, body).expect(FITS);
                    tag.copy_from_slice(sealed.as_ref());
                }
            }
            Cipher::Counter(keys) => {
                copy(body);
                apply_counter(&keys.0, self.rtp.iv(source, index, 2), body);
                sign(&keys.1, [header, body, &((index >> 16) as u32).to_be_bytes()], tag);
            }
        }
    }

    /// `out` is [`Self::rtcp_overhead`] longer than `packet`.
    pub fn seal_rtcp(&mut self, source: u32, packet: &[u8], out: &mut [u8]) {
        self.rtcp_index += 1;
        let (index, word) = (self.rtcp_index.into(), self.rtcp_index | RTCP_ENCRYPTED);
        let word = word.to_be_bytes();
        let (copy, trailer) = out.split_at_mut(packet.len());
        copy.copy_from_slice(packet);
        let (header, body) = copy.split_at_mut(RTCP_CLEAR_BYTES);
        match &self.rtcp.cipher {
            Cipher::Gcm(key) => {
                let mut aad = [0; RTCP_CLEAR_BYTES + 4];
                aad[..RTCP_CLEAR_BYTES].copy_from_slice(header);
                aad[RTCP_CLEAR_BYTES..].copy_from_slice(&word);
                let nonce = self.rtcp.nonce(source, index);
                let tag = key.seal_in_place_separate_tag(nonce, Aad::from(aad), body).expect(FITS);
                trailer[..GCM_TAG_BYTES].copy_from_slice(tag.as_ref());
                trailer[GCM_TAG_BYTES..].copy_from_slice(&word);
            }
            Cipher::Counter(keys) => {
                apply_counter(&keys.0, self.rtcp.iv(source, index, 2), body);
                trailer[..4].copy_from_slice(&word);
                sign(&keys.1, [header, body, &word], &mut trailer[4..]);
            }
        }
    }
}

impl Keys {
    /// The salt mixed with the source and the 48-bit index, which end `spare` bytes from the end.
    fn iv(&self, source: u32, index: u64, spare: u32) -> [u8; 16] {
        let unique = (u128::from(source) << 48 | u128::from(index)) << (8 * spare);
        (u128::from_be_bytes(self.salt) ^ unique).to_be_bytes()
    }

    fn nonce(&self, source: u32, index: u64) -> Nonce {
        let [nonce @ .., _, _, _, _] = self.iv(source, index, 4);
        Nonce::assume_unique_for_key(nonce)
    }
}

fn apply_counter(key: &EncryptingKey, iv: [u8; 16], bytes: &mut [u8]) {
    key.less_safe_encrypt(bytes, EncryptionContext::Iv128(iv.into())).expect(FITS);
}

fn sign(key: &hmac::Key, parts: [&[u8]; 3], tag: &mut [u8]) {
    let mut context = hmac::Context::with_key(key);
    for part in parts {
        context.update(part);
    }
    tag.copy_from_slice(&context.sign().as_ref()[..HMAC_TAG_BYTES]);
}

#[cfg(test)]
mod tests {
    use rtc::srtp::context::Context;
    use rtc::srtp::protection_profile::ProtectionProfile;

    use super::*;

    #[test]
    fn another_stack_opens_every_profile_from_either_side_across_a_wrap() {
        let profiles = [
            (SrtpProfile::AES128_CM_SHA1_80, ProtectionProfile::Aes128CmHmacSha1_80, 16, 14),
            (SrtpProfile::AEAD_AES_128_GCM, ProtectionProfile::AeadAes128Gcm, 16, 12),
            (SrtpProfile::AEAD_AES_256_GCM, ProtectionProfile::AeadAes256Gcm, 32, 12),
        ];
        let provider = rtc::crypto::default_provider().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |bytes: usize| (0..bytes).map(|_| random.u8(..)).collect::<Vec<_>>();
        for ((ours, theirs, key, salt), side) in profiles.into_iter().flat_map(|p| [(p, 0), (p, 1)])
        {
            let material = noise(2 * (key + salt));
            let mut srtp = Srtp::new(ours, &material, side == 0).unwrap();
            let (key, salt) =
                (&material[side * key..][..key], &material[2 * key + side * salt..][..salt]);
            let mut other = Context::new(key, salt, theirs, None, None, provider.crypto()).unwrap();
            for index in 65_530..65_540u64 {
                let [high, low] = (index as u16).to_be_bytes();
                let header = [0x80, 102, high, low, 0, 0, 0, 9, 1, 2, 3, 4];
                let (prefix, payload) = (noise(index as usize % 2 * 2), noise(1101));
                let mut out = vec![0xff; prefix.len() + payload.len() + srtp.rtp_overhead()];
                srtp.seal_rtp((0x0102_0304, index), &header, [&prefix, &payload], &mut out);
                let opened = other.decrypt_rtp(&[&header[..], &out].concat()).unwrap();
                assert_eq!(opened[..], [&header[..], &prefix, &payload].concat(), "{ours}");

                let report = [&[0x80, 200, 0, 6, 1, 2, 3, 4][..], &noise(20)].concat();
                let mut out = vec![0xff; report.len() + srtp.rtcp_overhead()];
                srtp.seal_rtcp(0x0102_0304, &report, &mut out);
                assert_eq!(other.decrypt_rtcp(&out).unwrap()[..], report, "{ours}");
            }
        }
    }
}
