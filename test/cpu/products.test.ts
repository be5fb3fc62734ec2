import { testProducts } from "../support/products.ts";

testProducts();
