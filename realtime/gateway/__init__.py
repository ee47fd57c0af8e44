"""HTTP and WebSockets: carries the features' declarations to the network."""
