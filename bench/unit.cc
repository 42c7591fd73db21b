// One unit of a generated program: ordinary C++ that leans on the standard library, so that most code is inlined.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

namespace unit0000 {

template <int Kind> struct Order {
    long id;
    double price;
    std::string owner;
    std::variant<int, std::string> tag;

    bool operator<(const Order &other) const { return price != other.price ? price < other.price : id < other.id; }
    double fee() const { return price * (Kind + 1) / 1000; }
};

template <int Kind> class Book {
public:
    using Item = Order<Kind>;

    void submit(Item order)
    {
        std::lock_guard<std::mutex> held(lock_);
        by_owner_[order.owner].push_back(order.id);
        auto shared = std::make_shared<Item>(std::move(order));
        by_id_.emplace(shared->id, shared);
        recent_.push_back(*shared);
        for (const auto &watcher : watchers_)
            watcher(*shared);
    }

    std::optional<Item> cancel(long id)
    {
        auto found = by_id_.find(id);
        if (found == by_id_.end())
            return std::nullopt;
        Item order = *found->second;
        by_id_.erase(found);
        return order;
    }

    std::vector<Item> cheapest(size_t count) const
    {
        std::vector<Item> orders(recent_.begin(), recent_.end());
        std::sort(orders.begin(), orders.end());
        orders.resize(std::min(count, orders.size()));
        return orders;
    }

    std::string describe() const
    {
        std::ostringstream text;
        for (const Item &order : std::set<Item>(recent_.begin(), recent_.end()))
            std::visit([&](const auto &tag) { text << order.owner << tag << order.fee() << '\n'; }, order.tag);
        return text.str();
    }

    void simulate(unsigned seed, int steps)
    {
        std::mt19937 engine(seed);
        std::normal_distribution<double> price(100, Kind + 1);
        watchers_.push_back([this](const Item &order) { fees_ += order.fee(); });
        for (int step = 0; step < steps; step++)
            submit({step, price(engine), std::to_string(engine() % 50), step});
    }

private:
    std::mutex lock_;
    std::unordered_map<long, std::shared_ptr<Item>> by_id_;
    std::map<std::string, std::vector<long>> by_owner_;
    std::deque<Item> recent_;
    std::vector<std::function<void(const Item &)>> watchers_;
    double fees_ = 0;
};

template class Book<0>;
template class Book<1>;
template class Book<2>;

long settle(unsigned seed, int steps)
{
    Book<3> book;
    book.simulate(seed, steps);
    return static_cast<long>(book.cheapest(10).size() + book.describe().size()) + book.cancel(seed).has_value();
}

} // namespace unit0000
