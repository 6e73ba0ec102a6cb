//! Adam, AdaGrad and SGD as PyTorch defines them, with each replica's learning rate and step count in device memory.

use tch::Tensor;

use super::super::Rule;

const ADAM_BETAS: [f64; 2] = [0.9, 0.999];
const ADAM_EPSILON: f64 = 1e-8;
const ADAGRAD_EPSILON: f64 = 1e-10;

/// The step size, which is negative, and the epsilon of the `step`th update, counted from 1.
///
/// Adam's two bias corrections are folded into them.
pub(super) fn compute_coefficients(rule: Rule, step: usize, learning_rate: f64) -> [f32; 2] {
    match rule {
        Rule::Adam => {
            let [mean_correction, square_correction] = ADAM_BETAS.map(|beta| 1.0 - beta.powf(step as f64));
            let scale = square_correction.sqrt();
            [-learning_rate * scale / mean_correction, ADAM_EPSILON * scale]
        }
        Rule::Adagrad | Rule::Sgd => [-learning_rate, ADAGRAD_EPSILON],
    }
    .map(|coefficient| coefficient as f32)
}

/// `state` is [P, R, length], `gradient` is [R, length] and `coefficients` is [R, 2].
pub(super) fn update_parameters(rule: Rule, state: &Tensor, gradient: &Tensor, coefficients: &Tensor) {
    let step_size = coefficients.narrow(1, 0, 1);
    let epsilon = coefficients.narrow(1, 1, 1);
    let direction = match rule {
        Rule::Adam => {
            let mean = state.get(1).lerp_(gradient, 1.0 - ADAM_BETAS[0]);
            let mean_square = state.get(2).lerp_(&(gradient * gradient), 1.0 - ADAM_BETAS[1]);
            mean / (mean_square.sqrt() + epsilon)
        }
        Rule::Adagrad => gradient / (state.get(1).addcmul_(gradient, gradient).sqrt() + epsilon),
        Rule::Sgd => gradient.shallow_clone(),
    };
    let _ = state.get(0).addcmul_(&direction, &step_size);
}
