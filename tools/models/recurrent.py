"""A text-line reader in the manner of CRNN, with seeded weights: a few convolutions, then two bidirectional LSTMs."""

import torch

from .case import Network, Recipe
from .samples import normalised, photos


class LineReader(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[torch.nn.Module] = []
        for inputs, outputs, pool in (3, 32, (2, 2)), (32, 64, (2, 2)), (64, 64, (2, 1)):
            layers += [torch.nn.Conv2d(inputs, outputs, 3, padding=1), torch.nn.ReLU(), torch.nn.MaxPool2d(pool)]
        self.features = torch.nn.Sequential(*layers)
        self.sequence = torch.nn.LSTM(256, 256, num_layers=2, bidirectional=True)
        self.letters = torch.nn.Linear(512, 97)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        columns = self.features(images).flatten(1, 2).permute(2, 0, 1)
        scores: torch.Tensor = self.letters(self.sequence(columns)[0])
        return scores


def _network(_seeded: bool) -> Network:
    lines = normalised(photos(32, 100, "chelsea.png", "rocket.jpg")), normalised(photos(32, 57, "astronaut.png"))
    return Network(LineReader().eval(), {"images": {0: "batch", 3: "width"}}, ["output"], [(line,) for line in lines])


RECIPES = [Recipe.of("crnn", "architectures", _network)]
