"""The methods by which a user says what metadata an estimator gets inside a wrapper."""

from brisklearn._runtime.requests import Requester, request_setter


class RequestMethods(Requester):
    __slots__ = ()

    set_fit_request = request_setter("fit")
    set_partial_fit_request = request_setter("partial_fit")
    set_predict_request = request_setter("predict")
    set_predict_proba_request = request_setter("predict_proba")
    set_predict_log_proba_request = request_setter("predict_log_proba")
    set_decision_function_request = request_setter("decision_function")
    set_score_request = request_setter("score")
    set_transform_request = request_setter("transform")
    set_inverse_transform_request = request_setter("inverse_transform")
