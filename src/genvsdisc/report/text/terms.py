"""The few words that pages use and a reader may not know."""

APPROACHES = {
    "Generative method": "It models each class's features, and classifies by comparing the models. Naive Bayes and "
    "linear discriminant analysis (LDA) are examples.",
    "Discriminative method": "It fits only what separates the classes, as logistic regression does.",
}
_CLOSE = {
    "Too close to call": "The gap between two methods could be chance. That does not show that they are equally good."
}
OF_SIMULATIONS = {
    "n, p and s": "The rows in each class, the features, and how many features (or links between them) truly differ.",
    "Error": "The share of new rows that are given the wrong class. The Bayes error is the lowest that any rule can "
    "have, and the excess error is what a method adds to it.",
    "Point": "One choice of n and of the other settings. It is simulated several times, once with each random seed.",
    "Penalty": "How strongly a fit is pulled towards “no difference”. Cross-validation (cv) chooses it from the data.",
    **_CLOSE,
}
OF_TABLES = {
    "Split": "A random division of the samples into training rows, from which the methods learn, and held-out rows, "
    "on which they are scored as on new samples.",
    "Sensitivity and specificity": "The share of a class's samples that are found, and the share of the other samples "
    "that are rightly cleared.",
    "AUC": "The chance that a sample of a class scores higher than a sample outside it: 1 is perfect, 0.5 is guessing.",
    "q-value": "Of the features with a q-value below 0.05, about 5% or fewer are expected to be false findings.",
    **_CLOSE,
}
