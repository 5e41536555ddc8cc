"""Still pictures: choosing a reader, the formats with integer codes, gain maps, and writing HDR photos."""
