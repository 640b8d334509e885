"""The real-image experiment of Appendix A.2: data, PCA features, a softmax transformer and attacks."""
