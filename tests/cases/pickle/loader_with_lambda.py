"""A stored DataLoader takes its collate function along."""

import pickle

from torch import nn
from torch.utils.data import DataLoader


def scenario():
    model = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    model.calibration = DataLoader([1, 2], collate_fn=lambda batch: batch)  # breaks: pickle
    pickle.dumps(model)
