//! Time-based codes, as in RFC 6238.

use aws_lc_rs::hmac;
use url::Url;

/// 80 bits, the least that sites hand out.
const MIN_SEED_BYTES: usize = 10;

pub struct Totp {
    key: hmac::Key,
    digits: u32,
    period: u64,
}

impl Totp {
    /// From a base32 seed, or from the `otpauth://totp/` address in a site's QR code.
    pub fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text.trim()).ok();
        if url.as_ref().is_some_and(|it| (it.scheme(), it.host_str()) != ("otpauth", Some("totp")))
        {
            return None;
        }
        let given = |name: &str, or: &str| {
            let pair = url.as_ref().and_then(|url| url.query_pairs().find(|(key, _)| key == name));
            pair.map_or_else(|| or.to_ascii_uppercase(), |(_, value)| value.to_ascii_uppercase())
        };
        let algorithm = match given("algorithm", "SHA1").as_str() {
            "SHA1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            "SHA256" => hmac::HMAC_SHA256,
            "SHA512" => hmac::HMAC_SHA512,
            _ => return None,
        };
        let seed = base32(&given("secret", text)).filter(|seed| seed.len() >= MIN_SEED_BYTES)?;
        Some(Self {
            key: hmac::Key::new(algorithm, &seed),
            digits: given("digits", "6").parse().ok().filter(|it| (6..=8).contains(it))?,
            period: given("period", "30").parse().ok().filter(|it| (1..=600).contains(it))?,
        })
    }

    pub fn code(&self, unix_seconds: u64) -> String {
        let tag = hmac::sign(&self.key, &(unix_seconds / self.period).to_be_bytes());
        let tag: &[u8] = tag.as_ref();
        let from = usize::from(tag[tag.len() - 1] & 0xf);
        let number = u32::from_be_bytes(std::array::from_fn(|at| tag[from + at])) & 0x7fff_ffff;
        format!("{:01$}", number % 10_u32.pow(self.digits), self.digits as usize)
    }
}

/// Sites show a seed in groups, with or without padding.
fn base32(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut held, mut bits) = (Vec::new(), 0_u32, 0);
    for letter in text.bytes().filter(|it| !it.is_ascii_whitespace() && !b"-=".contains(it)) {
        let value = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".iter().position(|it| *it == letter)?;
        (held, bits) = ((held << 5) | value as u32, bits + 5);
        if bits >= 8 {
            bits -= 8;
            bytes.push((held >> bits) as u8);
        }
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `1234567890` in base32.
    const TEN: &str = "GEZDGNBVGY3TQOJQ";

    #[test]
    fn codes_match_the_vectors_of_rfc_6238() {
        let seeds = [
            ("SHA1", TEN.repeat(2)),
            ("SHA256", TEN.repeat(3) + "GEZA===="),
            ("sha512", TEN.repeat(6) + "GEZDGNA"),
        ];
        let totps = seeds.map(|(algorithm, seed)| {
            let address =
                format!("otpauth://totp/A:b?secret={seed}&digits=8&algorithm={algorithm}");
            Totp::parse(&address).unwrap()
        });
        for (time, codes) in [
            (59, ["94287082", "46119246", "90693936"]),
            (1111111109, ["07081804", "68084774", "25091201"]),
            (1111111111, ["14050471", "67062674", "99943326"]),
            (1234567890, ["89005924", "91819424", "93441116"]),
            (2000000000, ["69279037", "90698825", "38618901"]),
            (20000000000, ["65353130", "77737706", "47863826"]),
        ] {
            assert_eq!(totps.each_ref().map(|totp| totp.code(time)), codes);
        }
    }

    #[test]
    fn a_seed_is_taken_as_sites_show_it_and_nothing_else_is() {
        let shown = Totp::parse(" gezd gnbv gy3t qojq-GEZD-GNBV-GY3T-QOJQ ").unwrap();
        assert_eq!(shown.code(1111111109), "081804");
        let address = |rest| format!("otpauth://totp/A?secret={TEN}&{rest}");
        let odd = ["digits=12", "period=0", "algorithm=MD5"].map(address);
        let others = ["", "123456", "GEZDGNBV", "otpauth://totp/A", "otpauth://hotp/A?secret="];
        for text in odd.iter().map(String::as_str).chain(others) {
            assert!(Totp::parse(text).is_none(), "{text}");
        }
    }
}
