from brisklearn._accelerate.coverage import Target, methods

_ENCODERS, _SCALERS = "sklearn.preprocessing._encoders", "sklearn.preprocessing._data"
_TARGET_ENCODER = "sklearn.preprocessing._target_encoder"
_ENCODING, _SCALING = "_fit:fit _transform:transform", "partial_fit:fit transform"

TARGETS: tuple[Target, ...] = (
    *methods(_ENCODERS, "OneHotEncoder", "_fit:fit fit_transform", by="preprocessing.encoders"),
    *methods(_ENCODERS, "OneHotEncoder", "transform", by="preprocessing.one_hot"),
    *methods(
        _ENCODERS, "OrdinalEncoder", f"{_ENCODING} fit_transform", by="preprocessing.encoders"
    ),
    *methods(_TARGET_ENCODER, "TargetEncoder", _ENCODING, by="preprocessing.encoders"),
    *methods(
        "sklearn.preprocessing._label",
        "LabelEncoder",
        "fit fit_transform transform",
        by="preprocessing.label_encoder",
    ),
    *methods(
        _SCALERS, "StandardScaler MinMaxScaler MaxAbsScaler", _SCALING, by="preprocessing.scalers"
    ),
    *methods(_SCALERS, "RobustScaler", "fit transform", by="preprocessing.scalers"),
    *methods("sklearn.impute._base", "SimpleImputer", "fit transform", by="preprocessing.imputer"),
)
