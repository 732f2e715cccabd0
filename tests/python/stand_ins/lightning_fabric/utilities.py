"""In place of the library."""


def move_data_to_device(data, _device):
    return data
