"""What to write for a setting that a model lacks, such as one of scikit-learn's or LightGBM's."""

import difflib
from collections.abc import Sequence

from separatrix._base.support.notices import listing

_BY_PRIORS = "Use priors; equal ones are class_weight='balanced'."
_MIN_LEAF = "Use min_samples_leaf."
_NO_SOLVER = "Leave it out: the solver is chosen for you."
_CONVERGES = "Leave it out: the solver runs until it converges, and warns if it cannot."
_ALWAYS_INTERCEPT = "Leave it out: there is always an intercept, and it is not penalised."

# In each of these, a key holds all the names that share an answer.
_LOGISTIC = {
    "solver dual": _NO_SOLVER,
    "max_iter tol": _CONVERGES,
    "fit_intercept intercept_scaling": _ALWAYS_INTERCEPT,
    "multi_class": "Leave it out: more than two classes get the multinomial model.",
}
_BOOTSTRAP = {
    "oob_score": "Leave it out: every fit has oob_error_ and oob_proba_.",
    "bootstrap max_samples": "Leave it out: every member gets a bootstrap sample of full size.",
}
_DISCRIMINANT = {
    "solver tol store_covariance": _NO_SOLVER,
    "covariance_estimator": "Use shrinkage, a number from 0 to 1 or 'auto'.",
    "class_weight": _BY_PRIORS,
}
_BY_MODEL = {
    "LogisticRegression": _LOGISTIC
    | {
        "penalty": "Give C or alpha, with l1_ratio=0 for 'l2', 1 for 'l1', or between for "
        "'elasticnet'. Without either there is no penalty."
    },
    "LogisticRegressionCV": _LOGISTIC
    | {
        "penalty l1_ratios": "Use l1_ratio: 0 for 'l2', 1 for 'l1', or between for 'elasticnet'.",
        "C Cs": "Use alphas: their number, or a list of 1 / (C * n_rows).",
        "scoring": "The deviance chooses. For another, use Tuned with metric and a grid of alpha.",
        "refit": "Leave it out: the model is always fitted to all rows. rule='min' takes the best.",
        "class_weight": "Use Tuned(LogisticRegression(class_weight=...), {'alpha': [...]}).",
    },
    "ClassificationTree": {
        "ccp_alpha min_impurity_decrease max_leaf_nodes": "Use cp, the share of the root's errors "
        "that a split must save. cp_table_ lists the size of the tree at each.",
        "max_features splitter": "A tree tries every column. RandomForest has max_features.",
        "min_weight_fraction_leaf": _MIN_LEAF,
    },
    "RandomForest": _BOOTSTRAP
    | {
        "ccp_alpha min_impurity_decrease max_leaf_nodes min_weight_fraction_leaf": "Limit the "
        "trees with min_samples_leaf or max_depth.",
    },
    "Bagging": _BOOTSTRAP
    | {"max_features bootstrap_features": "RandomForest has max_features, for each split."},
    "AdaBoost": {
        "estimator base_estimator": "The members are always trees: set their max_depth.",
        "learning_rate": "AdaBoost takes whole steps. GradientBoosting(loss='exponential') has it.",
        "algorithm": "Leave it out: it is SAMME.",
    },
    "GradientBoosting": {
        "max_iter iterations": "Use n_estimators.",
        "l2_regularization reg_lambda l2_leaf_reg": "Use l2.",
        "num_leaves max_leaves": "Use max_leaf_nodes.",
        "colsample_bytree colsample_bynode": "Use max_features, which is drawn for each split.",
        "scale_pos_weight is_unbalance": "Use class_weight: 'balanced', or {label: factor}.",
        "monotonic_cst monotone_constraints": "Use monotone={column: 1 or -1}.",
        "min_child_samples min_child_weight min_samples_split min_weight_fraction_leaf": _MIN_LEAF,
        "early_stopping early_stopping_rounds n_iter_no_change validation_fraction tol scoring": (
            "Use patience, the rounds without gain after which boosting stops. It holds out a "
            "fifth of the rows, or the folds of cv."
        ),
        "ccp_alpha min_impurity_decrease gamma reg_alpha": "Restrain the trees with l2, "
        "min_samples_leaf or max_leaf_nodes.",
        "max_bins max_bin criterion init": "Leave it out: it is chosen for you.",
    },
    "SVM": {
        "max_iter shrinking": _CONVERGES,
        "decision_function_shape break_ties": "Leave it out: pairs of classes vote, and "
        "decision_function has a column per class.",
    },
    "LinearSVM": {
        "penalty": "The penalty is always 'l2'. For 'l1', use LogisticRegression(l1_ratio=1, C=c).",
        "dual": _NO_SOLVER,
        "max_iter": _CONVERGES,
        "multi_class": "Leave it out: each class is fitted against the rest.",
        "fit_intercept intercept_scaling": "Leave it out: there is always an intercept.",
    },
    "LDA": _DISCRIMINANT,
    "QDA": _DISCRIMINANT
    | {"reg_param": "Use shrinkage, which moves towards the pooled variances and not towards 1."},
    "NaiveBayes": {
        "alpha force_alpha": "Use smoothing, with density='multinomial' or 'bernoulli' for words.",
        "class_prior fit_prior class_weight": _BY_PRIORS,
        "var_smoothing": "Leave it out: a variance of 0 is given a floor.",
        "binarize": "density='bernoulli' asks whether a value is above 0.",
    },
    "NeuralNet": {
        "hidden_layer_sizes": "Use hidden, the number of units in the one hidden layer.",
        "alpha": "Use decay=alpha / 2.",
        "activation": "Leave it out: the units are logistic.",
        "solver tol batch_size learning_rate learning_rate_init momentum": "Leave it out: the net "
        "is fitted to all rows at once, by a quasi-Newton method.",
        "early_stopping n_iter_no_change validation_fraction": "Restrain the net with decay.",
    },
    "Tuned": {
        "param_grid param_distributions": "Use grid.",
        "scoring": "Use metric, such as 'error', 'auc' or 'log_loss'.",
        "refit return_train_score": "Leave it out: that is always done.",
    },
    "Calibrated": {"ensemble": "Leave it out: one model is fitted to all rows, as with False."},
}
_ANY_MODEL = {
    "verbose": "Use progress=True for a bar, and summary() for an account of the fit.",
    "random_state": "Leave it out: this model draws nothing at random.",
    "warm_start": "Leave it out: every fit starts afresh. Tuned shares work along a grid.",
    "class_weight": "Give fit a sample_weight, or move only the decision with MinimumRisk.",
    "categorical_features cat_features enable_categorical": "Leave it out: text, categorical and "
    "boolean columns are categories.",
    "monotonic_cst monotone_constraints": "GradientBoosting and AutoBoosting have monotone.",
}


def advice(model: str, name: str, known: Sequence[str]) -> str:
    """Return the sentences that follow the news that `model` has no setting `name`."""
    settings = f"Its settings are {listing(known, len(known))}."
    for answers in (_BY_MODEL.get(model, {}), _ANY_MODEL):
        for names, answer in answers.items():
            if name in names.split():
                return f"{answer} {settings}"
    near = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
    return f"Is it {near[0]!r}? {settings}" if near else settings
