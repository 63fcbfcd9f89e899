"""Autoencoders with one logistic hidden layer and a linear output, trained by Adam."""

import warnings
from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

BATCH_SIZE = 256
WEIGHT_DECAY = 1e-3
# The encoder's learning rate is divided by its input size, or one step would saturate the units.
ENCODER_LR, DECODER_LR = 1.0, 0.1
# A round is the whole epochs that make up at least this many steps.
MIN_ROUND_STEPS = 25
MAX_ROUNDS = 200
# A round that lowers the relative error by less than TOLERANCE decays the learning rates, or,
# after MAX_LR_DECAYS decays, ends training.
TOLERANCE, LR_DECAY, MAX_LR_DECAYS = 1e-3, 0.3, 2


class Autoencoder(TransformerMixin, BaseEstimator):
    """Encode each row as `n_components` values in (0, 1). Training uses a GPU if available.

    `errors_` holds each round's reconstruction error, as a fraction of the training variance.
    """

    def __init__(self, n_components: int = 10, random_state: int = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.columns_ = np.flatnonzero(np.ptp(X, axis=0))
        device = "cuda" if torch.cuda.is_available() else "cpu"
        data = torch.from_numpy(np.asarray(X, np.float32).take(self.columns_, axis=1)).to(device)
        mean = data.mean(dim=0)
        data -= mean
        sum_squares = sum(float(batch.square().sum()) for batch in data.split(BATCH_SIZE))
        scale = (sum_squares / data.numel()) ** 0.5
        data /= scale
        weights, bias = self._train_network(data)
        self.weights_ = (weights / scale).cpu().numpy()
        self.bias_ = (bias - mean / scale @ weights).cpu().numpy()
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        logits = np.asarray(X, np.float32).take(self.columns_, axis=1) @ self.weights_ + self.bias_
        return torch.sigmoid(torch.from_numpy(logits)).numpy()

    def _train_network(self, data: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the encoder's weights and bias, for centred data of unit mean variance."""
        (row_count, input_size), hidden_size = data.shape, self.n_components
        generator = torch.Generator().manual_seed(self.random_state)
        noise = torch.randn(input_size, hidden_size, generator=generator)
        encoder = (0.3 * noise / input_size**0.5).to(data)
        decoder = data.new_zeros(hidden_size, input_size)
        encoder_bias, decoder_bias = data.new_zeros(hidden_size), data.new_zeros(input_size)
        groups = [
            {"params": [encoder], "lr": ENCODER_LR / input_size},
            {"params": [decoder], "lr": DECODER_LR / hidden_size**0.5},
            {"params": [encoder_bias, decoder_bias], "lr": DECODER_LR / 20},
        ]
        for parameter in (encoder, decoder, encoder_bias, decoder_bias):
            parameter.requires_grad_()
        optimizer = torch.optim.AdamW(
            groups, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True
        )

        def train_batch(batch: torch.Tensor) -> torch.Tensor:
            codes = torch.sigmoid(torch.addmm(encoder_bias, batch, encoder))
            reconstruction = torch.addmm(decoder_bias, codes - 0.5, decoder)
            loss = torch.nn.functional.mse_loss(reconstruction, batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            return loss.detach().double() * len(batch) / row_count

        batch_count, decay_count = -(-row_count // BATCH_SIZE), 0
        epoch_count = -(-MIN_ROUND_STEPS // batch_count)
        self.errors_: list[float] = []
        while decay_count <= MAX_LR_DECAYS and len(self.errors_) < MAX_ROUNDS:
            # One transfer each way per round, since a transfer synchronises the host with a GPU.
            orders = [torch.randperm(row_count, generator=generator) for _ in range(epoch_count)]
            for order in torch.stack(orders).to(data.device):
                indices = order.tensor_split(batch_count)
                losses = [train_batch(data if batch_count == 1 else data[i]) for i in indices]
            error = float(sum(losses))
            if self.errors_ and self.errors_[-1] - error < TOLERANCE:
                decay_count += 1
                for group in optimizer.param_groups:
                    group["lr"] *= LR_DECAY
            self.errors_.append(error)
        self.converged_ = decay_count > MAX_LR_DECAYS
        if not self.converged_:
            message = f"The autoencoder did not converge in {MAX_ROUNDS} rounds."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return encoder.detach(), encoder_bias.detach()


class SliceAutoencoder(Autoencoder):
    """The first tier: one network for every slice of maps shaped (subjects, slices, ...).

    The paper gives it as many hidden units as there are slices. A map's code concatenates those of
    its slices, and is the input of the second tier, a plain `Autoencoder`.
    """

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        return super().fit(X.reshape(len(X) * X.shape[1], -1))

    def transform(self, X: np.ndarray) -> np.ndarray:
        encode = super().transform
        return np.stack([encode(slices.reshape(len(slices), -1)).ravel() for slices in X])
