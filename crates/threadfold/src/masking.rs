//! Keeps from a summarizer the values that a policy hides from it alone, and puts them back in its reply.

use std::sync::Arc;

use threadfold_core::Redactor;

use crate::model::{ModelError, ModelReply, ModelRequest, Summarizer};

pub struct Masking {
    pub inner: Arc<dyn Summarizer>,
    pub redactor: Redactor,
}

impl Summarizer for Masking {
    fn name(&self) -> String {
        self.inner.name()
    }

    fn window(&self) -> Option<usize> {
        self.inner.window()
    }

    fn for_this_thread(&self) -> Option<Arc<dyn Summarizer>> {
        Some(Arc::new(Self { inner: self.inner.for_this_thread()?, redactor: self.redactor.clone() }))
    }

    fn complete(&self, request: &ModelRequest) -> Result<ModelReply, ModelError> {
        let mut originals = Vec::new();
        let mut mask = |text: &str| self.redactor.mask_for_summarizer(text, &mut originals).into_owned();
        let masked = ModelRequest {
            system: mask(&request.system),
            prompt: mask(&request.prompt),
            schema: request.schema.clone(),
            ..*request
        };
        let mut reply = self.inner.complete(&masked)?;
        originals.sort();
        originals.dedup();
        for (placeholder, value) in originals {
            // The reply is JSON, and models often drop the brackets.
            let quoted = serde_json::Value::from(value).to_string();
            let value = &quoted[1..quoted.len() - 1];
            reply.text = reply.text.replace(&placeholder, value).replace(placeholder.trim_matches(['[', ']']), value);
        }
        Ok(reply)
    }
}
