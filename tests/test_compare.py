"""Measures, comparisons and scikit-learn."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import RULEBASES, example, noisy_table
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rulekit
from rulekit.estimators import RuleClassifier, RuleRegressor


def test_measures_of_classes_agree_with_scikit_learn():
    base, frame = example("placement")
    scores, said = base.evaluate(frame, by="seminar")["outputs"]["class"], base.predict(frame)["class"]
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(frame["class"], said))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(frame["class"], said, average="macro"))
    assert scores["confusion"] == metrics.confusion_matrix(frame["class"], said).tolist()
    assert scores["groups"]["weak"]["accuracy"] == pytest.approx(
        (said == frame["class"])[frame.seminar == "weak"].mean()
    )


def test_measures_of_numbers_agree_with_scikit_learn():
    base, frame = example("project")
    scores, said = base.evaluate(frame)["outputs"]["mark"], base.predict(frame).mark
    assert scores["r2"] == pytest.approx(metrics.r2_score(frame.mark, said))
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(frame.mark, said))
    assert scores["theil_u2"] == pytest.approx(np.linalg.norm(said - frame.mark) / np.linalg.norm(frame.mark))


def test_a_row_without_an_answer_counts_as_wrong():
    base, frame = example("exam")
    scores = base.evaluate(frame.assign(hours=np.where(frame.index % 2, -1, frame.hours)))["outputs"]["result"]
    assert (scores["unanswered"], scores["accuracy"] < 0.5) == (200, True)


def test_compare_shows_every_baseline_noise_and_groups(cli, folder):
    options = ["--target", "class", "--kind", "tree", "--noise", "1", "--by", "seminar", "--folds", "3"]
    result = json.loads(cli("compare", "placement.csv", "placement.rules", *options, "--json").stdout)
    models = result["models"]
    assert {
        "placement.rules",
        "placement.rules, as written",
        "tree",
        "abrb",
        "ibrb",
        "ebrb",
        "linear",
        "forest",
    } <= set(models)
    assert (list(models)[-1], models["trivial"]["p"] < 0.001) == ("trivial", True)
    assert all(own["accuracy"] > 0.7 for name, own in models.items() if name != "trivial")
    assert models["linear"]["noisy"] < models["linear"]["accuracy"]
    assert sum(group["rows"] for group in models["tree"]["groups"].values()) == 240
    assert "accuracy by seminar" in cli("compare", "placement.csv", *options, "--baseline", "none").stdout


def test_repeated_splits_test_the_share_that_is_asked():
    result = rulekit.compare(
        noisy_table().drop(columns="level"),
        "y",
        kinds=["mars"],
        baselines=["linear", "ebrb"],
        splits=4,
        test_share=0.25,
    )
    assert (result["models"]["mars"]["rows"], len(result["models"]["mars"]["splits"])) == (200, 4)
    assert (
        result["models"]["mars"]["r2"] > 0.95 > result["models"]["ebrb"]["r2"] > result["models"]["linear"]["r2"] - 0.2
    )


def test_shuffled_labels_score_at_chance_even_with_copies_and_a_file_fitted_to_them():
    frame = (
        noisy_table(200, 8)
        .drop(columns=["y", "level"])
        .assign(level=np.random.default_rng(0).permutation(["a", "b"] * 100))
    )
    frame = pd.concat([frame, frame], ignore_index=True)
    fitted = rulekit.new(frame, "level", "bagging")
    assert fitted.evaluate(frame)["outputs"]["level"]["accuracy"] > 0.8
    models = rulekit.compare(
        frame, "level", [fitted], kinds=["belief", "bayes", "neurofuzzy"], baselines=["forest", "ebrb"], folds=4
    )["models"]
    assert all(0.35 < own["accuracy"] < 0.6 for own in models.values()), models


def test_a_dask_cluster_gives_the_same_result():
    from distributed import Client

    def scores():
        result = rulekit.compare(
            RULEBASES / "exam.csv", "result", [RULEBASES / "exam.rules"], baselines=["forest"], folds=3
        )
        return {name: (own["splits"], own["mse"]) for name, own in result["models"].items()}

    alone = scores()
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        with joblib.parallel_config("dask", n_jobs=2):
            assert scores() == alone
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 2


@parametrize_with_checks([RuleClassifier(kind="tree"), RuleRegressor(kind="belief")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_classifier_takes_frames_categories_string_labels_and_pickles():
    frame = example("placement")[1]
    X, y = frame[["attendance", "seminar", "marks"]], frame["class"].replace({"first": "NA", "second": "na"})
    model = pickle.loads(pickle.dumps(clone(RuleClassifier(kind="belief")).fit(X, y)))
    assert (model.score(X, y) > 0.8, model.classes_.tolist()) == (True, ["NA", "na", "third"])
    assert model.predict(X.assign(seminar="never seen")).shape == (240,)


def test_an_estimator_can_learn_written_rules():
    frame = example("exam")[1]
    X = frame[["hours", "attendance", "past_score"]]
    for rules, table in ((RULEBASES / "exam.rules", X), ((RULEBASES / "exam.rules").read_text(), X.to_numpy())):
        model = RuleClassifier(rules=rules).fit(table, frame.result)
        assert (model.score(table, frame.result) > 0.85, "absent half of the time" in model.rulebase_.text) == (
            True,
            True,
        )


def test_pipelines_searches_and_sample_weights():
    frame = noisy_table()
    search = GridSearchCV(
        make_pipeline(StandardScaler(), RuleRegressor()), {"ruleregressor__kind": ["tree", "mars"]}, cv=3
    )
    assert search.fit(frame.iloc[:, :3], frame.y).best_params_ == {"ruleregressor__kind": "mars"}
    doubled, truth = pd.concat([frame.iloc[:, :3]] * 2), np.concatenate([frame.y, frame.y + 10])
    model = RuleRegressor(kind="mars").fit(doubled, truth, sample_weight=[3] * 200 + [1] * 200)
    assert (model.predict(frame.iloc[:, :3]) - frame.y).mean() == pytest.approx(2.5, abs=0.1)
