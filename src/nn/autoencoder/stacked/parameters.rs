//! The parameters of all replicas, with their optimizer state.
//!
//! A step gathers the table rows that it touches into one working buffer, which also holds the dense parameters. So one
//! optimizer pass updates everything. `P` is the number of planes: the values, then each running sum of the optimizer.

use tch::{Device, Kind, Tensor};

use super::super::parameters::Updates;
use super::batch::{BatchLayout, Field, StackedBatch};
use super::state::ReplicaState;

/// The constants 0 and 1 follow each replica's dense parameters.
const CONSTANT_COUNT: usize = 2;

struct StackedTable {
    rows_field: Field,
    /// [R, 1 + rows, P, width]. Row 0 is padding.
    state: Tensor,
    /// With dense updates, every row's index, [R, 1 + rows].
    all_rows: Option<Tensor>,
    /// The column that a lookup overwrites with 1.
    ones_column: Option<i64>,
    /// Each replica's L2 coefficient, [R, 1, 1].
    weight_decay: Tensor,
    /// The touched rows in the working buffer.
    offset: i64,
    capacity: i64,
}

impl StackedTable {
    /// The touched rows in a buffer of [..., R, length], as [..., R, capacity, width].
    fn view_rows(&self, buffer: &Tensor) -> Tensor {
        let width = self.state.size()[3];
        buffer.narrow(-1, self.offset, self.capacity * width).unflatten(-1, [self.capacity, width])
    }

    /// [P, R, 1 + rows, width]
    fn view_planes(&self) -> Tensor {
        self.state.permute([2, 0, 1, 3])
    }

    /// Indexes `view_planes` with the rows that the batch's steps touch.
    fn get_row_index(&self, batch: &StackedBatch) -> Tensor {
        let rows = self.all_rows.as_ref().map_or_else(|| batch.get_field(self.rows_field), Tensor::shallow_clone);
        let rows = if rows.dim() == 3 { rows.transpose(0, 1).flatten(1, 2) } else { rows };
        let size = self.state.size();
        rows.unsqueeze(2).expand([size[2], -1, -1, size[3]], false)
    }
}

pub(super) struct StackedParameters {
    dense_length: i64,
    tables: Vec<StackedTable>,
    /// [P, R, length]: the dense parameters, the constants, and each table's touched rows.
    pub working: Tensor,
    /// [R, length]
    pub gradient: Tensor,
    /// [length]: 0 for the constants, the padding rows and the columns of ones, and 1 elsewhere.
    trainable_mask: Tensor,
    /// [R, length]: each parameter's L2 coefficient.
    weight_decay: Tensor,
    /// The same for the dense parameters alone, [R, dense length].
    dense_weight_decay: Tensor,
}

impl StackedParameters {
    pub fn new(template: &ReplicaState, replica_count: i64, device: Device) -> Self {
        let zeros = |shape: &[i64]| Tensor::zeros(shape, (Kind::Float, device));
        let plane_count = template.dense.size()[0];
        let dense_length = template.dense.size()[1];
        let mut tables = Vec::new();
        for table in &template.tables {
            let row_count = 1 + table.planes.size()[1];
            let width = table.planes.size()[2];
            let all_rows = (template.plan.updates == Updates::Dense)
                .then(|| Tensor::arange(row_count, (Kind::Int64, device)).expand([replica_count, -1], false));
            tables.push(StackedTable {
                rows_field: table.rows_field,
                state: zeros(&[replica_count, row_count, plane_count, width]),
                all_rows,
                ones_column: table.ones_column,
                weight_decay: zeros(&[replica_count, 1, 1]),
                offset: 0,
                capacity: 0,
            });
        }
        Self {
            dense_length,
            tables,
            working: zeros(&[plane_count, replica_count, dense_length]),
            gradient: Tensor::new(),
            trainable_mask: Tensor::new(),
            weight_decay: Tensor::new(),
            dense_weight_decay: zeros(&[replica_count, dense_length]),
        }
    }

    /// Reallocates the working buffer for `layout`.
    pub fn resize(&mut self, layout: &BatchLayout) {
        let options = (Kind::Float, self.working.device());
        let mut length = (self.dense_length as usize + CONSTANT_COUNT).next_multiple_of(4) as i64;
        for table in &mut self.tables {
            let sparse_capacity = layout.get_capacity(table.rows_field) as i64;
            table.offset = length;
            table.capacity = table.all_rows.as_ref().map_or(sparse_capacity, |rows| rows.size()[1]);
            length += table.capacity * table.state.size()[3];
        }
        let dense = self.view_dense();
        self.working = Tensor::zeros([dense.size()[0], dense.size()[1], length], options);
        self.view_dense().copy_(&dense);
        self.gradient = self.working.get(0).zeros_like();
        self.weight_decay = self.gradient.zeros_like();
        self.trainable_mask = Tensor::zeros([length], options);
        let _ = self.trainable_mask.narrow(0, 0, self.dense_length).fill_(1.0);
        for table in &self.tables {
            let mask = table.view_rows(&self.trainable_mask);
            let _ = mask.slice(0, 1, None, 1).fill_(1.0);
            if let Some(column) = table.ones_column {
                let _ = mask.select(1, column).zero_();
            }
        }
        self.reset_constants();
    }

    /// [P, R, dense length]
    fn view_dense(&self) -> Tensor {
        self.working.narrow(2, 0, self.dense_length)
    }

    /// Each buffer of one replica, beside the same buffer of `state`.
    fn pair_buffers<'a>(&'a self, replica: i64, state: &'a ReplicaState) -> impl Iterator<Item = (Tensor, Tensor)> {
        let stacked_tables =
            self.tables.iter().map(move |table| table.view_planes().select(1, replica).slice(1, 1, None, 1));
        let tables = stacked_tables.zip(state.tables.iter().map(|table| table.planes.shallow_clone()));
        [(self.view_dense().select(1, replica), state.dense.shallow_clone())].into_iter().chain(tables)
    }

    pub fn load_replica(&mut self, replica: i64, state: &ReplicaState) {
        for (mut stacked, unstacked) in self.pair_buffers(replica, state) {
            stacked.copy_(&unstacked);
        }
        self.dense_weight_decay.get(replica).copy_(&state.compute_dense_weight_decay());
        for (table, unstacked) in self.tables.iter().zip(&state.tables) {
            let _ = table.weight_decay.get(replica).fill_(unstacked.weight_decay);
            let _ = table.state.get(replica).get(0).zero_();
        }
    }

    pub fn store_replica(&self, replica: i64, state: &ReplicaState) {
        for (stacked, mut unstacked) in self.pair_buffers(replica, state) {
            unstacked.copy_(&stacked);
        }
    }

    /// Writes the constants and the L2 coefficients. Call it after `load_replica`, before the next step.
    pub fn reset_constants(&mut self) {
        let _ = self.working.slice(2, self.dense_length, None, 1).zero_();
        let _ = self.working.get(0).select(1, self.dense_length + 1).fill_(1.0);
        self.weight_decay.narrow(1, 0, self.dense_length).copy_(&self.dense_weight_decay);
        for table in &self.tables {
            table.view_rows(&self.weight_decay).copy_(&table.weight_decay);
        }
    }

    /// Starts a step: fills the working buffer, and sets the gradient to that of the L2 penalty.
    pub fn gather_rows(&self, batch: &StackedBatch) -> Tape<'_> {
        for table in &self.tables {
            let _ =
                table.view_planes().gather_out(&table.view_rows(&self.working), 2, &table.get_row_index(batch), false);
        }
        let _ = self.working.get(0).mul_out(&self.gradient, &self.weight_decay);
        Tape { parameters: self, lookups: Vec::new() }
    }

    /// Ends a step. Only the padding row is repeated in the index, and every copy of it is zero.
    pub fn scatter_rows(&self, batch: &StackedBatch) {
        for table in &self.tables {
            let _ = table.view_planes().scatter_(2, &table.get_row_index(batch), &table.view_rows(&self.working));
        }
    }

    /// Copies all that `steps` can change. Each tensor is [P, R, ...].
    pub fn take_snapshot(&self, steps: &StackedBatch) -> Vec<Tensor> {
        let tables = self.tables.iter().map(|table| table.view_planes().gather(2, &table.get_row_index(steps), false));
        [self.view_dense().copy()].into_iter().chain(tables).collect()
    }

    pub fn restore_snapshot(&self, steps: &StackedBatch, snapshot: &[Tensor]) {
        self.view_dense().copy_(&snapshot[0]);
        for (table, rows) in self.tables.iter().zip(&snapshot[1..]) {
            let _ = table.view_planes().scatter_(2, &table.get_row_index(steps), rows);
        }
    }
}

/// Where the looked-up rows of a table lie in the result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowAxis {
    /// [R, lookups, columns]
    Middle,
    /// [R, columns, lookups], so that a sum over the columns reads contiguous memory.
    Last,
}

struct Lookup {
    leaf: Tensor,
    /// The part of the gradient buffer that `index` indexes along `axis`.
    gradient: Tensor,
    axis: i64,
    index: Tensor,
}

/// Gives a forward pass its parameters as autograd leaves, and adds their gradients to the gradient buffer.
pub(super) struct Tape<'a> {
    parameters: &'a StackedParameters,
    lookups: Vec<Lookup>,
}

impl Tape<'_> {
    /// The dense parameters and constants at `indices`, as [R, ...shape of `indices`].
    pub fn lookup_dense(&mut self, indices: &Tensor) -> Tensor {
        let StackedParameters { working, gradient, .. } = self.parameters;
        let index = indices.view([1, -1]).expand([gradient.size()[0], -1], false);
        let values = working.get(0).gather(1, &index, false);
        self.record(values, gradient.shallow_clone(), 1, index).unflatten(1, indices.size())
    }

    /// The first `column_count` columns of a table, at the touched rows that `indices` [R, lookups] names.
    pub fn lookup_rows(&mut self, rows_field: Field, indices: &Tensor, column_count: i64, axis: RowAxis) -> Tensor {
        let StackedParameters { tables, working, gradient, .. } = self.parameters;
        let table = tables.iter().find(|table| table.rows_field == rows_field).expect("the network has this table");
        let (row_axis, column_axis) = if axis == RowAxis::Middle { (1, 2) } else { (2, 1) };
        let orient = |rows: Tensor| rows.transpose(1, row_axis);
        let view = |buffer: &Tensor| orient(table.view_rows(buffer).narrow(2, 0, column_count));
        let index = orient(indices.unsqueeze(2).expand([-1, -1, column_count], false));
        let values = view(&working.get(0)).gather(row_axis, &index, false);
        if let Some(column) = table.ones_column {
            let _ = values.select(column_axis, column).fill_(1.0);
        }
        self.record(values, view(gradient), row_axis, index)
    }

    fn record(&mut self, values: Tensor, gradient: Tensor, axis: i64, index: Tensor) -> Tensor {
        let leaf = values.set_requires_grad(true);
        self.lookups.push(Lookup { leaf: leaf.shallow_clone(), gradient, axis, index });
        leaf
    }

    /// Adds the gradient of the sum of `loss` to the gradient buffer.
    pub fn backward(self, loss: &Tensor) {
        let leaves = Vec::from_iter(self.lookups.iter().map(|lookup| &lookup.leaf));
        let leaf_gradients = Tensor::run_backward(&[loss], &leaves, false, false);
        for (Lookup { mut gradient, axis, index, .. }, leaf_gradient) in self.lookups.into_iter().zip(leaf_gradients) {
            let _ = gradient.scatter_add_(axis, &index, &leaf_gradient);
        }
        let _ = self.parameters.gradient.shallow_clone().g_mul_(&self.parameters.trainable_mask);
    }
}
