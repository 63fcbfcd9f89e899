"""The dimensionality reduction study of Aow Yong and Rahim."""
