"""`recipe="paper"`: GAER as published."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from coterie.gaer.checkpoint import Checkpoint
from coterie.gaer.encoders import OneStepEncoder, TwoStageEncoder
from coterie.gaer.modularity import Modularity
from coterie.gaer.options import GaerOptions
from coterie.gaer.training import Schedule, seeded_torch, train
from coterie.numeric.graph import Graph
from coterie.numeric.team import Team, unit_rows

LEARNING_RATE = 0.01
# Communities are learnt first. Longer training fits the single links of hubs, and blurs them.
ONE_STEP_EPOCHS, TWO_STAGE_EPOCHS = 40, 20


class Trained(NamedTuple):
    embedding: Tensor
    learned: dict[str, np.ndarray]  # what APAM starts from
    epochs: int


def build_encoder(modularity: Modularity, options: GaerOptions) -> OneStepEncoder | TwoStageEncoder:
    with seeded_torch(options.seed):
        if options.is_two_stage:
            aggregator = options.aggregator or "mean"
            encoder: Any = TwoStageEncoder(modularity, options.widths, aggregator, options.samples)
        else:
            encoder = OneStepEncoder(modularity, options.widths)
    return encoder.to(modularity.team.device, torch.float32)


def embed(
    graph: Graph, features: Any, options: GaerOptions, team: Team, checkpoint: Checkpoint
) -> Trained:
    modularity = Modularity(graph, features, team)
    encoder = build_encoder(modularity, options)
    batch, parameters = options.batch_size, list(encoder.parameters())

    def loss_of(rng: np.random.Generator) -> Tensor:
        if batch and len(graph.indices):
            loss = modularity.batch_loss(encoder(modularity.draw_batch(batch, rng), rng))
        else:
            loss = modularity.loss(encoder(None, rng))
        if options.l2:
            loss = loss + options.l2 * sum(weights.square().sum() for weights in parameters)
        return loss

    # A batch's gradient is noisy, so it takes more steps, and shorter ones.
    noise = max(len(graph.indices) / 2 / batch, 1) ** 0.5 if batch else 1
    epochs = TWO_STAGE_EPOCHS if options.is_two_stage else ONE_STEP_EPOCHS
    schedule = options.schedule(Schedule(round(epochs * noise), LEARNING_RATE / noise))
    losses = train(parameters, loss_of, schedule, options.seed, checkpoint)
    rng = np.random.default_rng([options.seed, 2**32])
    encoder.eval()
    with torch.no_grad():
        embedding = encoder(None, rng)
        learned = {
            "structure": modularity @ encoder.first.by_node,
            "by_feature": encoder.first.by_feature,
        }
    if isinstance(encoder, TwoStageEncoder):
        learned |= {f"layers.{name}": value for name, value in encoder.layers.state_dict().items()}
    # A code's length follows the node's degree; k-means should see only its direction.
    arrays = {name: value.detach().cpu().numpy() for name, value in learned.items()}
    return Trained(unit_rows(embedding), arrays, len(losses))
