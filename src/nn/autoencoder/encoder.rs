//! The encoder: a linear layer over sparse features, a PCNN over words, or the sum of both.

use tch::Tensor;

use super::indices::{Bags, Distinct, Uploader};
use super::optimiser::Optimiser;
use super::parameters::{Named, Start, Storage, Table, Touched, Weight};
use super::pcnn::{Pcnn, PcnnBatch, PcnnPass, PcnnSize, Sentence};

#[derive(Clone, Copy)]
pub struct EncoderSize {
    pub clusters: i64,
    /// How many sparse features there are, if it has that layer.
    pub features: Option<usize>,
    pub pcnn: Option<PcnnSize>,
}

/// What the encoder sees of one pair.
#[derive(Clone, Copy, Default)]
pub struct Example<'a> {
    pub features: &'a [u32],
    pub sentence: Sentence<'a>,
}

struct FeatureBatch {
    places: Tensor,
    features_of_pair: Bags,
    pairs_of_feature: Bags,
}

pub struct EncoderBatch {
    pairs: i64,
    features: Option<FeatureBatch>,
    pcnn: Option<PcnnBatch>,
}

/// Makes an encoder's batches, on any thread.
#[derive(Clone, Copy)]
pub struct Batcher {
    has_features: bool,
    pcnn: Option<PcnnSize>,
}

impl Batcher {
    pub fn batch(&self, examples: &[Example], uploader: &mut Uploader) -> EncoderBatch {
        let features = self.has_features.then(|| {
            let count = examples.iter().map(|example| example.features.len()).sum();
            let (mut touched, mut entries) = (Distinct::with_capacity(count), Vec::with_capacity(count));
            for (pair, example) in examples.iter().enumerate() {
                entries.extend(example.features.iter().map(|&feature| (pair, touched.place(feature))));
            }
            let transposed = entries.iter().map(|&(pair, feature)| (feature, pair));
            FeatureBatch {
                places: touched.upload(uploader),
                features_of_pair: Bags::new(entries.iter().copied(), examples.len(), uploader),
                pairs_of_feature: Bags::new(transposed, touched.rows.len(), uploader),
            }
        });
        let pcnn = self.pcnn.map(|size| {
            let sentences: Vec<_> = examples.iter().map(|example| example.sentence).collect();
            PcnnBatch::new(&sentences, size, uploader)
        });
        EncoderBatch { pairs: examples.len() as i64, features, pcnn }
    }
}

/// What the forward pass leaves for the backward pass.
pub struct EncoderPass {
    features: Option<Touched>,
    pcnn: Option<PcnnPass>,
}

pub struct Encoder {
    clusters: i64,
    /// [K, 1]
    bias: Weight,
    pub(super) features: Option<Table>,
    pub(super) pcnn: Option<Pcnn>,
}

impl Encoder {
    pub fn new(EncoderSize { clusters, features, pcnn }: EncoderSize, storage: Storage) -> Self {
        Self {
            clusters,
            bias: Weight::new([clusters, 1], storage),
            features: features.map(|rows| Table::new(rows, clusters, storage)),
            pcnn: pcnn.map(|size| Pcnn::new(size, clusters, storage)),
        }
    }

    pub fn batcher(&self) -> Batcher {
        Batcher { has_features: self.features.is_some(), pcnn: self.pcnn.as_ref().map(|pcnn| pcnn.size) }
    }

    pub fn named(&self) -> Vec<Named> {
        let features = self.features.iter().map(|table| table.columns(0, self.clusters));
        let mut named = vec![Named::new("encoder.bias", self.bias.value.squeeze_dim(1), Start::Zero)];
        named.extend(features.map(|view| Named::new("encoder.features", view, Start::Uniform { bound: 0.001 })));
        named.extend(self.pcnn.iter().flat_map(Pcnn::named));
        named
    }

    pub(super) fn weights(&mut self) -> Vec<&mut Weight> {
        [&mut self.bias].into_iter().chain(self.pcnn.iter_mut().flat_map(Pcnn::weights)).collect()
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &Table> {
        self.features.iter().chain(self.pcnn.iter().map(|pcnn| &pcnn.words))
    }

    /// Each cluster's logit, [K, B].
    pub fn forward(&self, batch: &EncoderBatch) -> (Tensor, EncoderPass) {
        let mut logits = self.bias.value.expand([self.clusters, batch.pairs], false).copy();
        let features = self.features.as_ref().zip(batch.features.as_ref()).map(|(table, batch)| {
            let touched = table.touch(&batch.places);
            logits += batch.features_of_pair.sum(touched.values()).narrow(1, 0, self.clusters).tr();
            touched
        });
        let pcnn = self.pcnn.as_ref().zip(batch.pcnn.as_ref()).map(|(pcnn, batch)| pcnn.forward(batch, &mut logits));
        (logits, EncoderPass { features, pcnn })
    }

    /// Updates the tables, and leaves each weight's gradient beside it.
    pub(super) fn backward(
        &mut self,
        batch: &EncoderBatch,
        pass: EncoderPass,
        d_logits: &Tensor,
        optimiser: &Optimiser,
    ) {
        let _ = d_logits.sum_intlist_out(&self.bias.gradient, 1, true, None);
        if let (Some(table), Some(batch), Some(touched)) = (&mut self.features, &batch.features, pass.features) {
            let d_pairs = d_logits.tr().constant_pad_nd([0, Table::padded(self.clusters) - self.clusters]).contiguous();
            table.update(&batch.places, touched, &batch.pairs_of_feature.sum(&d_pairs), optimiser);
        }
        if let (Some(pcnn), Some(batch), Some(pass)) = (&mut self.pcnn, &batch.pcnn, pass.pcnn) {
            pcnn.backward(batch, pass, d_logits, optimiser);
        }
    }
}
