//! What images, documents and audio cost, by the providers' published rules.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;

use crate::wire::{Media, MediaKind};

/// How a model turns an image into tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Vision {
    /// OpenAI: 32-pixel patches, scaled down unless `detail` is `original`.
    Patches,
    /// OpenAI from gpt-5.6: 32-pixel patches, scaled down only on request.
    FullPatches,
    /// OpenAI up to gpt-5.1: 512-pixel tiles.
    Tiles { base: usize, tile: usize },
    /// Anthropic: 28-pixel patches, up to a cap.
    Claude { cap: usize },
    /// The same for every image.
    Flat { tokens: usize },
}

/// Assumed for an image behind a URL or a file id.
const UNKNOWN_SIZE: (usize, usize) = (1536, 1024);
const HIGH_DETAIL_PATCHES: usize = 2500;
const LOW_DETAIL_PATCHES: usize = 256;
/// The top of Anthropic's range for the text of a PDF page, whose image is charged too.
const PAGE_TEXT_TOKENS: usize = 3000;
const PAGE_SIZE: (usize, usize) = (850, 1100);
/// Ten tokens a second, of 16-bit WAV at 16 kHz or of MP3 at 64 kbit/s.
const WAV_BYTES_PER_TOKEN: usize = 3200;
const MP3_BYTES_PER_TOKEN: usize = 800;
/// Half a minute, for audio that is only referred to.
const UNKNOWN_AUDIO_TOKENS: usize = 300;

impl Vision {
    pub fn tokens(self, media: &Media) -> usize {
        let encoded = media.data.split_once(";base64,").map_or(media.data.as_ref(), |(_, data)| data);
        match media.kind {
            MediaKind::Image => self.image(image_size(encoded).unwrap_or(UNKNOWN_SIZE), &media.detail),
            MediaKind::Document => self.document(&BASE64.decode(encoded).unwrap_or_default()),
            MediaKind::Audio if encoded.is_empty() => UNKNOWN_AUDIO_TOKENS,
            MediaKind::Audio => {
                let is_wav = encoded.starts_with("UklGR");
                (encoded.len() * 3 / 4).div_ceil(if is_wav { WAV_BYTES_PER_TOKEN } else { MP3_BYTES_PER_TOKEN })
            }
        }
    }

    fn image(self, (width, height): (usize, usize), detail: &str) -> usize {
        let patches = |side: usize| width.div_ceil(side).saturating_mul(height.div_ceil(side));
        match self {
            Self::Patches | Self::FullPatches => {
                let cap = match detail {
                    "low" => LOW_DETAIL_PATCHES,
                    _ if detail == "original" || (self == Self::FullPatches && detail != "high") => {
                        u32::MAX as usize / 8
                    }
                    _ => HIGH_DETAIL_PATCHES,
                };
                (patches(32).min(cap) * 6).div_ceil(5)
            }
            Self::Tiles { base, .. } if detail == "low" => base,
            Self::Tiles { base, tile } => {
                let (long, short) = (width.max(height) as f64, width.min(height) as f64);
                let scale = (2048.0 / long).min(768.0 / short).min(1.0);
                let tiles = |side: f64| ((side * scale).round() / 512.0).ceil() as usize;
                base + tile * tiles(long) * tiles(short)
            }
            Self::Claude { cap } => patches(28).min(cap),
            Self::Flat { tokens } => tokens,
        }
    }

    fn document(self, bytes: &[u8]) -> usize {
        match str::from_utf8(bytes) {
            Ok(text) if !text.is_empty() && !text.starts_with("%PDF") => super::Encoding::O200k.count(text),
            _ => pdf_pages(bytes) * (PAGE_TEXT_TOKENS + self.image(PAGE_SIZE, "")),
        }
    }
}

fn image_size(encoded: &str) -> Option<(usize, usize)> {
    // Most headers are in the first bytes; a JPEG's can follow a long preview.
    [1 << 10, 1 << 19].into_iter().find_map(|length| {
        let head = BASE64.decode(&encoded.as_bytes()[..encoded.len().min(length)]).ok()?;
        imagesize::blob_size(&head).ok().map(|size| (size.width, size.height))
    })
}

/// Counts page objects, or goes by the file's size where they are compressed.
fn pdf_pages(pdf: &[u8]) -> usize {
    const BYTES_PER_PAGE: usize = 50_000;
    let is_page = |&at: &usize| {
        pdf[..at].trim_ascii_end().ends_with(b"/Type") && !pdf.get(at + 5).is_some_and(u8::is_ascii_alphabetic)
    };
    match memchr::memmem::find_iter(pdf, "/Page").filter(is_page).count() {
        0 => pdf.len().div_ceil(BYTES_PER_PAGE).max(1),
        pages => pages,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_follow_the_published_rules() {
        let tiles = Vision::Tiles { base: 85, tile: 170 };
        assert_eq!(tiles.image((1024, 1024), "high"), 765);
        assert_eq!(tiles.image((2048, 4096), "high"), 1105);
        assert_eq!(tiles.image((4096, 8192), "low"), 85);
        assert_eq!(Vision::Patches.image((1024, 1024), ""), 1229);
        assert_eq!(Vision::Patches.image((4000, 4000), "auto"), 3000);
        assert_eq!(Vision::FullPatches.image((4000, 4000), "auto"), 18750);
        assert_eq!(Vision::Claude { cap: 4784 }.image((1000, 1000), ""), 1296);
        assert_eq!(Vision::Claude { cap: 1568 }.image((4000, 4000), ""), 1568);
    }

    #[test]
    fn pdf_pages_are_counted_and_the_page_tree_is_not() {
        assert_eq!(pdf_pages(b"%PDF <</Type /Pages>> <</Type /Page>> <</Type/Page/Parent 1>>"), 2);
    }
}
