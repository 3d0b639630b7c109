"""The scene folders of InteriorGS and ScanNet++."""
