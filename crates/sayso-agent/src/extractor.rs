//! Gets the words out of recordings and PDFs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use lopdf::{Document, LoadOptions};
use rustls::ClientConfig;
use sayso_core::adapter::{Fault, Finding};
use sayso_core::media::extract::{ExtractError, Source, TextExtractor};
use sayso_core::usage::{ModelGate, Unmetered};
use tokio::sync::Semaphore;

use crate::model::{Model, ModelSettings};
use crate::text::LONGEST_OUTPUT;

/// A few kilobytes of a PDF can inflate to gigabytes.
const MAX_STREAM_BYTES: usize = 8 << 20;
const PDF_TIME: Duration = Duration::from_secs(20);
/// Leaves room, within what a model is shown of a file, for the line that says where the text stops.
const MAX_PDF_CHARACTERS: usize = LONGEST_OUTPUT - 200;

/// Transcribes recordings with a model, if one is configured, and reads PDFs itself.
#[derive(Debug)]
pub struct Extractor {
    transcriber: Option<Model>,
    /// PDFs are read one at a time, since a parsed one takes many times its size.
    pdf_permit: Semaphore,
}

impl Extractor {
    pub fn new(transcription: Option<ModelSettings>, tls: Arc<ClientConfig>) -> Self {
        Self { transcriber: transcription.map(|settings| Model::new(settings, tls)), pdf_permit: Semaphore::new(1) }
    }

    /// Has the transcriber, if there is one, listen to a second of silence.
    pub async fn diagnose(&self) -> Option<Finding> {
        let model = self.transcriber.as_ref()?;
        Some(match model.transcribe(silence(), "wav", &Unmetered).await {
            Ok(_) => Finding::Ok { detail: format!("{} transcribes voice messages.", model.name()) },
            Err(error) => Finding::Warning(Fault::new(
                format!("Voice messages can't be transcribed by {}: {error}.", model.name()),
                "Check base_url, model and key_env under [transcription], or write enabled = false there.",
            )),
        })
    }
}

#[async_trait]
impl TextExtractor for Extractor {
    fn reads(&self, source: Source) -> bool {
        source == Source::Pdf || self.transcriber.is_some()
    }

    async fn extract(&self, source: Source, bytes: &[u8], gate: &dyn ModelGate) -> Result<String, ExtractError> {
        let bytes = Bytes::copy_from_slice(bytes);
        let text = match (source, &self.transcriber) {
            (Source::Recording, None) => return Err(ExtractError::Unreadable),
            (Source::Recording, Some(model)) => {
                let extension = match infer::get(&bytes).map(|format| format.extension()) {
                    Some("opus") | None => "ogg",
                    Some(extension) => extension,
                };
                model
                    .transcribe(bytes, extension, gate)
                    .await
                    .map_err(|error| ExtractError::Transcriber(error.to_string()))?
            }
            (Source::Pdf, _) => {
                let _permit = self.pdf_permit.acquire().await;
                // A panic in the parser is one more way for a file to be unreadable.
                tokio::task::spawn_blocking(move || pdf_text(&bytes))
                    .await
                    .ok()
                    .flatten()
                    .ok_or(ExtractError::Unreadable)?
            }
        };
        if text.trim().is_empty() { Err(ExtractError::NoWords) } else { Ok(text) }
    }
}

/// Returns the text of each page under its number, and says which pages are missing. It is empty if no page has any.
fn pdf_text(bytes: &[u8]) -> Option<String> {
    let deadline = Instant::now() + PDF_TIME;
    let options = LoadOptions { max_decompressed_size: Some(MAX_STREAM_BYTES), ..LoadOptions::default() };
    let document = Document::load_mem_with_options(bytes, options).ok().filter(|document| !document.is_encrypted())?;
    let pages = document.get_pages();
    let (mut text, mut characters, mut has_words) = (String::new(), 0, false);
    for &number in pages.keys() {
        let chunks = document.extract_text_chunks_with_limit(&[number], MAX_STREAM_BYTES);
        let is_whole = chunks.iter().all(Result::is_ok);
        let words = chunks.into_iter().flatten().collect::<String>().replace('\0', "");
        has_words |= !words.trim().is_empty();
        let note = if is_whole && !words.trim().is_empty() { "" } else { ", not all of which could be read" };
        let page = format!("[Page {number}{note}]\n{}\n", words.trim());
        text.extend(page.chars().take(MAX_PDF_CHARACTERS.saturating_sub(characters)));
        characters += page.chars().count();
        if characters > MAX_PDF_CHARACTERS || Instant::now() > deadline {
            text.push_str(&format!("\n[The text stops on page {number} of {}.]", pages.len()));
            break;
        }
    }
    Some(if has_words { text } else { String::new() })
}

/// Returns one second of silence as a WAV file: 16-bit mono at 16 kHz.
fn silence() -> Bytes {
    const DATA_BYTES: u32 = 32_000;
    let mut wav = [b"RIFF".as_slice(), &(36 + DATA_BYTES).to_le_bytes(), b"WAVEfmt "].concat();
    // The header's size; PCM and one channel; samples and bytes a second; bytes and bits a sample.
    wav.extend([16, 1 | 1 << 16, 16_000, DATA_BYTES, 2 | 16 << 16].into_iter().flat_map(u32::to_le_bytes));
    wav.extend([b"data".as_slice(), &DATA_BYTES.to_le_bytes(), &[0; DATA_BYTES as usize]].concat());
    wav.into()
}
