"""The public names and modules that scikit-learn has and we lack, in each module that both have."""

ONLY_THEIRS = {
    "sklearn": """callback config_context covariance cross_decomposition discriminant_analysis
        experimental feature_selection frozen get_config isotonic kernel_approximation kernel_ridge
        multiclass multioutput random_projection set_config show_versions utils""",
    "sklearn.base": """BiclusterMixin ClassNamePrefixFeaturesOutMixin DensityMixin
        MetaEstimatorMixin MultiOutputMixin OneToOneFeatureMixin is_clusterer
        is_outlier_detector""",
    "sklearn.calibration": "CalibrationDisplay",
    "sklearn.cluster": """AffinityPropagation Birch BisectingKMeans FeatureAgglomeration MeanShift
        OPTICS SpectralBiclustering SpectralClustering SpectralCoclustering affinity_propagation
        cluster_optics_dbscan cluster_optics_xi compute_optics_graph dbscan estimate_bandwidth
        get_bin_seeds k_means kmeans_plusplus linkage_tree mean_shift spectral_clustering
        ward_tree""",
    "sklearn.datasets": """clear_data_home dump_svmlight_file fetch_20newsgroups
        fetch_20newsgroups_vectorized fetch_california_housing fetch_covtype fetch_file
        fetch_kddcup99 fetch_lfw_pairs fetch_lfw_people fetch_olivetti_faces fetch_openml fetch_rcv1
        fetch_species_distributions get_data_home load_breast_cancer load_diabetes load_files
        load_iris load_linnerud load_sample_image load_sample_images load_svmlight_file
        load_svmlight_files load_wine make_biclusters make_blobs make_checkerboard make_circles
        make_classification make_friedman1 make_friedman2 make_friedman3 make_gaussian_quantiles
        make_hastie_10_2 make_low_rank_matrix make_moons make_multilabel_classification
        make_regression make_s_curve make_sparse_coded_signal make_sparse_spd_matrix
        make_sparse_uncorrelated make_spd_matrix make_swiss_roll""",
    "sklearn.decomposition": """DictionaryLearning FactorAnalysis FastICA IncrementalPCA KernelPCA
        LatentDirichletAllocation MiniBatchDictionaryLearning MiniBatchNMF MiniBatchSparsePCA NMF
        SparseCoder SparsePCA dict_learning dict_learning_online fastica non_negative_factorization
        randomized_svd sparse_encode""",
    "sklearn.ensemble": """AdaBoostRegressor BaseEnsemble RandomTreesEmbedding StackingClassifier
        StackingRegressor""",
    "sklearn.exceptions": """DataDimensionalityWarning EfficiencyWarning EstimatorCheckFailedWarning
        PositiveSpectrumWarning SkipTestWarning UnsetMetadataPassedError""",
    "sklearn.feature_extraction": "DictVectorizer FeatureHasher grid_to_graph image img_to_graph",
    "sklearn.feature_extraction.text": "strip_accents_ascii strip_accents_unicode strip_tags",
    "sklearn.gaussian_process": "GaussianProcessClassifier",
    "sklearn.gaussian_process.kernels": """CompoundKernel DotProduct ExpSineSquared Exponentiation
        GenericKernelMixin Hyperparameter KernelOperator NormalizedKernelMixin PairwiseKernel
        RationalQuadratic StationaryKernelMixin""",
    "sklearn.impute": "IterativeImputer MissingIndicator",
    "sklearn.inspection": "DecisionBoundaryDisplay PartialDependenceDisplay",
    "sklearn.linear_model": """ARDRegression BayesianRidge ElasticNetCV GammaRegressor
        HuberRegressor Lars LarsCV LassoLars LassoLarsCV LassoLarsIC MultiTaskElasticNet
        MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV OrthogonalMatchingPursuit
        OrthogonalMatchingPursuitCV PassiveAggressiveClassifier PassiveAggressiveRegressor
        PoissonRegressor QuantileRegressor RANSACRegressor RidgeClassifier RidgeClassifierCV
        SGDOneClassSVM TheilSenRegressor TweedieRegressor enet_path lars_path lars_path_gram
        lasso_path orthogonal_mp orthogonal_mp_gram ridge_regression""",
    "sklearn.manifold": """ClassicalMDS Isomap LocallyLinearEmbedding MDS SpectralEmbedding
        locally_linear_embedding smacof spectral_embedding""",
    "sklearn.metrics": """ConfusionMatrixDisplay DetCurveDisplay DistanceMetric
        PrecisionRecallDisplay PredictionErrorDisplay RocCurveDisplay adjusted_mutual_info_score
        calinski_harabasz_score class_likelihood_ratios cluster cohen_kappa_score completeness_score
        confusion_matrix_at_thresholds consensus_score coverage_error d2_absolute_error_score
        d2_brier_score d2_log_loss_score d2_pinball_score d2_tweedie_score davies_bouldin_score
        dcg_score det_curve euclidean_distances explained_variance_score fowlkes_mallows_score
        hamming_loss hinge_loss homogeneity_completeness_v_measure homogeneity_score jaccard_score
        label_ranking_average_precision_score label_ranking_loss max_error mean_gamma_deviance
        mean_poisson_deviance mean_squared_log_error mean_tweedie_deviance metric_at_thresholds
        multilabel_confusion_matrix nan_euclidean_distances ndcg_score normalized_mutual_info_score
        pair_confusion_matrix pairwise pairwise_distances_argmin pairwise_distances_argmin_min
        pairwise_distances_chunked pairwise_kernels rand_score root_mean_squared_log_error
        top_k_accuracy_score v_measure_score zero_one_loss""",
    "sklearn.mixture": "BayesianGaussianMixture",
    "sklearn.model_selection": """BaseCrossValidator BaseShuffleSplit FixedThresholdClassifier
        HalvingGridSearchCV HalvingRandomSearchCV LearningCurveDisplay LeavePGroupsOut LeavePOut
        PredefinedSplit ValidationCurveDisplay check_cv permutation_test_score""",
    "sklearn.naive_bayes": "CategoricalNB",
    "sklearn.neighbors": """BallTree KDTree KNeighborsTransformer KernelDensity NearestCentroid
        NeighborhoodComponentsAnalysis RadiusNeighborsClassifier RadiusNeighborsRegressor
        RadiusNeighborsTransformer VALID_METRICS VALID_METRICS_SPARSE kneighbors_graph
        radius_neighbors_graph sort_graph_by_row_values""",
    "sklearn.neural_network": "BernoulliRBM",
    "sklearn.pipeline": "FeatureUnion make_union",
    "sklearn.preprocessing": """Binarizer KBinsDiscretizer KernelCenterer LabelBinarizer
        MaxAbsScaler MultiLabelBinarizer Normalizer PowerTransformer QuantileTransformer
        RobustScaler SplineTransformer add_dummy_feature binarize label_binarize maxabs_scale
        minmax_scale normalize power_transform quantile_transform robust_scale scale""",
    "sklearn.semi_supervised": "LabelPropagation",
    "sklearn.svm": "NuSVC NuSVR l1_min_c",
    "sklearn.tree": """BaseDecisionTree ExtraTreeClassifier ExtraTreeRegressor export_graphviz
        plot_tree""",
}
