"""What the commands do, each as a short script over the other layers."""
