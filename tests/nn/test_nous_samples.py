"""The calls that Nous's manual shows, with its argument names, work on syllog."""

import numpy as np
import pytest
import torch
from sklearn.preprocessing import StandardScaler
from torch.utils.data import DataLoader, TensorDataset

from syllog import (
    NousNet,
    SoftLogitAND,
    SoftLogitANDPosthocExplainer,
    minimal_sufficient_explanation,
    rule_impact_df,
    suggest_rule_counterfactuals,
)
from syllog.export import export_numpy_inference, load_numpy_module, validate_numpy_vs_torch
from syllog.training import train_model

NAMES = ["income", "age", "noise"]
RAW = np.random.default_rng(0).normal([50_000, 40, 0], [9000, 10, 1], (900, 3))
LABELS = ((RAW[:, 0] > 50_000) & (RAW[:, 1] < 45)).astype(int)
SCALER = StandardScaler().fit(RAW[:600])
SCALED = SCALER.transform(RAW).astype("float32")


def train(model, criterion, label_type, epochs):
    def batches(rows, shuffle):
        pairs = TensorDataset(
            torch.tensor(SCALED[rows]), torch.tensor(LABELS[rows], dtype=label_type)
        )
        return DataLoader(pairs, batch_size=512, shuffle=shuffle, drop_last=False)

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return train_model(
        model=model.to(device),
        train_loader=batches(slice(600), True),
        val_loader=batches(slice(600, None), False),
        criterion=criterion,
        optimizer=torch.optim.AdamW(model.parameters(), lr=2e-3, weight_decay=1e-4),
        epochs=epochs,
        patience=30,
        device=device,
        clip_grad_max_norm=1.0,
        zero_grad_set_to_none=True,
        loss_average="sample",
        print_l0=False,
    )


@pytest.fixture(scope="module")
def quick_start():
    torch.manual_seed(0)
    model = SoftLogitAND(input_dim=3, n_rules=256, n_thresh_per_feat=4, tau=0.7, use_negations=True)
    model.init_from_data(SCALED[:600])
    return model, train(model, torch.nn.BCEWithLogitsLoss(), torch.float32, epochs=300)


def test_quick_start(quick_start):
    assert quick_start[1] < 0.1


def test_posthoc_report(quick_start):
    explainer = SoftLogitANDPosthocExplainer(
        model=quick_start[0], feature_names=NAMES, x_scaler=SCALER, k_rules=10, n_clusters=16
    )
    explainer.fit_posthoc(X_ref_scaled=SCALED[:600])
    report = explainer.report(RAW[700], y_true01=float(LABELS[700]), x_is_scaled=False)
    assert f"class {LABELS[700]}" in report.markdown
    assert report.tables["cluster_themes"]["n_rules"].sum() == 256
    importance = explainer.global_feature_importance_mass_weighted(split="train")
    assert importance["feature"].iloc[-1] == "noise"


def test_interventions(quick_start):
    torch.manual_seed(0)
    net = NousNet(input_dim=3, num_outputs=2, rule_selection_method="soft_fact")
    train(net, torch.nn.CrossEntropyLoss(), torch.long, epochs=100)
    for model in (net, quick_start[0]):
        assert rule_impact_df(model, SCALED[700], NAMES)["impact"].abs().max() > 0
        assert minimal_sufficient_explanation(model, SCALED[700], NAMES)["pred_preserved"]
        first, *_ = suggest_rule_counterfactuals(model, SCALED[700], NAMES, target="flip")
        assert first["prediction"] != LABELS[700]


def test_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = NousNet(
        input_dim=8,
        num_outputs=3,
        task_type="classification",
        num_facts=12,
        rules_per_layer=(8,),
        rule_selection_method="soft_fact",
        use_calibrators=False,
    )
    X = np.random.default_rng(0).standard_normal((64, 8), dtype=np.float32)
    export_numpy_inference(model, file_path="infer.py")
    module = load_numpy_module("infer.py")
    assert validate_numpy_vs_torch(model, module, X, task="classification", n=32)["pass"] is True
