"""The linear transformer of Eq. 4: the model, its contexts, two engines, training and evaluation."""
