//! What a stack needs of one `Network`: its buffers, and where each named parameter lies in them.

use hashbrown::HashMap;
use tch::{Device, Kind, Tensor};

use super::super::parameters::Table;
use super::super::{Network, Plan};
use super::batch::Field;

pub(super) struct TableState {
    pub rows_field: Field,
    /// [P, rows, width]
    pub planes: Tensor,
    /// The column that a lookup overwrites with 1.
    pub ones_column: Option<i64>,
    pub weight_decay: f64,
}

/// Shares memory with its network.
pub struct ReplicaState {
    pub(super) plan: Plan,
    /// The flat buffer, [P, length].
    pub(super) dense: Tensor,
    pub(super) tables: Vec<TableState>,
    /// For each dense parameter, the index of each of its elements in the flat buffer.
    indices_by_name: HashMap<String, Tensor>,
}

impl ReplicaState {
    pub fn new(network: &Network) -> Self {
        let plan = network.plan;
        let dense = network.flat.state.shallow_clone();
        let length = dense.size()[1];
        let all_indices = Tensor::arange(length, (Kind::Int64, Device::Cpu));
        let mut indices_by_name = HashMap::new();
        for parameter in network.named() {
            let offset = (parameter.view.data_ptr() as i64 - dense.data_ptr() as i64) / size_of::<f32>() as i64;
            if parameter.view.numel() > 0 && (0..length).contains(&offset) {
                let indices = all_indices.as_strided(parameter.view.size(), parameter.view.stride(), offset);
                indices_by_name.insert(parameter.name, indices.contiguous());
            }
        }

        let describe = |rows_field, table: &Table, ones_column, weight_decay| TableState {
            rows_field,
            planes: table.planes.shallow_clone(),
            ones_column,
            weight_decay,
        };
        let entity_decay = if plan.l2_exempts_entities_and_biases { 0.0 } else { plan.l2 };
        let mut tables =
            vec![describe(Field::EntityRows, &network.link.entities, Some(plan.entity_dimension), entity_decay)];
        if let Some(features) = &network.encoder.features {
            tables.push(describe(Field::FeatureRows, features, None, plan.l2));
        }
        if let Some(pcnn) = &network.encoder.pcnn {
            tables.push(describe(Field::WordRows, &pcnn.words, Some(pcnn.size.word_dimension), plan.l2));
        }
        Self { plan, dense, tables, indices_by_name }
    }

    /// On the CPU, and of the parameter's shape.
    pub(super) fn get_indices(&self, name: &str) -> &Tensor {
        &self.indices_by_name[name]
    }

    /// The indices of the constants 0 and 1, which follow the dense parameters in a stack.
    pub(super) fn get_constant_indices(&self) -> [i64; 2] {
        let length = self.dense.size()[1];
        [length, length + 1]
    }

    /// Each dense parameter's L2 coefficient, [length].
    pub(super) fn compute_dense_weight_decay(&self) -> Tensor {
        let mut weight_decay = Tensor::full([self.dense.size()[1]], self.plan.l2, (Kind::Float, Device::Cpu));
        if self.plan.l2_exempts_entities_and_biases {
            let _ = weight_decay.index_fill_(0, self.get_indices("encoder.bias"), 0.0);
        }
        weight_decay
    }
}
